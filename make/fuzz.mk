# A count of inputs. A duration such as 10m works too, but Go 1.26 sometimes reports its end as a failure.
FUZZTIME ?= 50000x

.PHONY: fuzz

# Every fuzz test in turn. Shrinking each new input would take most of so short a run.
fuzz:
	grep -rHo '^func Fuzz[A-Za-z]*' --include='*_test.go' . | while IFS=' :' read -r file _ name; do \
		go test -run='^$$' -fuzz="^$$name\$$" -fuzztime=$(FUZZTIME) -fuzzminimizetime=10x "$$(dirname "$$file")" || exit; \
	done
