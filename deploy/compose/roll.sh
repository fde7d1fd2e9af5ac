#!/bin/sh
# Restarts the playground's brokers.
#
#   ./roll.sh            one at a time, each when rollcall says that it is safe: no page
#   ./roll.sh too-early  stops a second broker before the first is back: a page
#   ./roll.sh crash      kills a broker and starts it again: a ticket
set -eu
cd "$(dirname "$0")"

# How long a broker stays down: long enough for the stock alert to fire.
away=${AWAY_SECONDS:-45}

rollcall() { docker compose exec -T rollcall rollcall "$@"; }

case ${1:-sound} in
sound)
	for broker in 1 2 3; do
		rollcall check --broker "$broker" --wait 5m --stable 15s
		docker compose stop "kafka-$broker"
		sleep "$away"
		docker compose start "kafka-$broker"
	done
	;;
too-early)
	rollcall check --wait 5m
	docker compose stop kafka-1
	docker compose stop kafka-2
	sleep "$away"
	docker compose start kafka-1 kafka-2
	;;
crash)
	rollcall check --wait 5m
	docker compose kill kafka-1
	sleep "$away"
	docker compose start kafka-1
	;;
*)
	echo "usage: $0 [too-early | crash]" >&2
	exit 2
	;;
esac
rollcall check --wait 5m
