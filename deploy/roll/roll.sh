#!/bin/sh
# Restarts Kafka brokers one at a time, each only once rollcall says that it is safe.
#
#   ROLLCALL_BROKERS=kafka-1,kafka-2,kafka-3 \
#     ./roll.sh 'ssh "$1" sudo systemctl restart kafka' kafka-1 kafka-2 kafka-3
#
# The command gets each broker, an id or a host, as $1. It must not return
# before the broker has been told to stop.
#
#   ROLL_WAIT           how long to wait for each yes (30m)
#   ROLL_STABLE         how long each yes must last (30s)
#   ROLL_ALLOW_FRAGILE  true accepts harm to topics that survive no restart (false)
set -eu

if [ $# -lt 2 ]; then
	echo "usage: $0 RESTART_COMMAND BROKER..." >&2
	exit 2
fi
restart=$1
shift

gate() {
	rollcall check --wait "${ROLL_WAIT:-30m}" --stable "${ROLL_STABLE:-30s}" --allow-fragile="${ROLL_ALLOW_FRAGILE:-false}" "$@"
}

for broker; do
	case $broker in
	*[!0-9]*) gate --host "$broker" ;;
	*) gate --broker "$broker" ;;
	esac
	echo "Restarting $broker."
	sh -c "$restart" restart "$broker"
done
gate
