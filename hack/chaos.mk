SEEDS ?= 50
FIRST ?= 1
PARALLEL ?= 4

.PHONY: chaos bench-fallback

chaos: cluster-tools ## Run seeded faults against the controller (SEEDS=50 FIRST=1 PARALLEL=4, RACE=1 for the race detector)
	CGO_ENABLED=$(if $(RACE),1,0) go build $(if $(RACE),-race) -ldflags '$(LDFLAGS)' -o bin/chaos/ ./cmd/controller
	TENON_BIN=$(CURDIR)/bin/chaos go test -vet=off -v -count=1 -timeout 0 ./test/chaos -lanes $(PARALLEL) -first $(FIRST) -seeds $(SEEDS)

bench-fallback: build ## Time the way to a fallback NodePool when the preferred one is out of capacity or quota
	go test -vet=off -run '^$$' -bench '^BenchmarkFallback$$' -benchtime 1x -timeout 30m ./test/e2e
