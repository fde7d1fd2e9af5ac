#!/bin/sh
# Restarts Kafka brokers one at a time, each only once rollcall says that it is safe.
#
#   ROLLCALL_BROKERS=kafka-1,kafka-2,kafka-3 \
#     ./roll.sh 'ssh "$1" sudo systemctl restart kafka' kafka-1 kafka-2 kafka-3
#
# The command gets each broker, an id or a host, as $1. The broker must go within
# a minute of the command's return, and come back. Brokers are taken in the order
# given; "rollcall roll" also chooses the order, and resumes a roll that stopped.
#
#   ROLL_WAIT           how long to wait for each yes (30m)
#   ROLL_STABLE         how long each yes must last (30s)
#   ROLL_ALLOW_FRAGILE  true accepts harm to topics that survive no restart (false)
set -eu

if [ $# -lt 2 ]; then
	echo "usage: $0 RESTART_COMMAND BROKER..." >&2
	exit 2
fi
export ROLL_RESTART="$1"
shift

ROLL_DIR=$(mktemp -d)
export ROLL_DIR
trap 'rm -rf "$ROLL_DIR"' EXIT

ask() {
	rollcall "$@" --wait "${ROLL_WAIT:-30m}" --allow-fragile="${ROLL_ALLOW_FRAGILE:-false}"
}

gate() {
	ask check --stable "${ROLL_STABLE:-30s}" "$@"
}

# A command that fails gives this script its exit status.
restart() (
	export ROLL_BROKER="$1" ROLLCALL_STATE_DIR="$ROLL_DIR"
	ask roll --stable 0 --timeout 24h --from-start "$1" \
		--exec 'sh -c "$ROLL_RESTART" restart "$ROLL_BROKER" || { status=$?; echo $status >"$ROLL_DIR/status"; exit $status; }' || {
		status=$?
		[ ! -s "$ROLL_DIR/status" ] || status=$(cat "$ROLL_DIR/status")
		exit "$status"
	}
)

for broker; do
	case $broker in
	*[!0-9]*) gate --host "$broker" ;;
	*) gate --broker "$broker" ;;
	esac
	echo "Restarting $broker."
	restart "$broker"
done
gate
