# See docs/performance.md.
CONTROLLER ?= bin/controller
PEER ?=
SCENARIOS ?=
NODES ?= 200
REPORT ?= dist/bench.json
PROFILES ?=

.PHONY: bench bench-hot-paths

# The test runs in its own folder, and abspath would split a path at its spaces.
from-here = $(if $(1),$(if $(filter /%,$(firstword $(1))),,$(CURDIR)/)$(1))

bench: cluster-tools programs $(if $(SCENARIOS),,bench-hot-paths) ## Measure a controller (CONTROLLER, PEER, SCENARIOS, NODES, REPORT, PROFILES)
	go test -vet=off -run '^$$' -bench '^BenchmarkScenarios$$' -benchtime 1x -timeout 0 ./test/bench \
		-controller '$(call from-here,$(CONTROLLER))' -peer '$(call from-here,$(PEER))' -scenarios '$(SCENARIOS)' -nodes '$(NODES)' \
		-report '$(call from-here,$(REPORT))' -profiles '$(call from-here,$(PROFILES))'

bench-hot-paths: cluster-tools ## Time one GetInstanceTypes and one IsDrifted
	go test -vet=off -run '^$$' -bench '^BenchmarkHotPaths$$' ./pkg/cloudprovider
