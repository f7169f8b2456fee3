.PHONY: plugin bench-plan

build: plugin

# kubectl finds a plugin by the name of its file.
plugin: programs
	ln -sf tenon bin/kubectl-tenon

bench-plan: ## Time `tenon plan` on 1,000 pods that pack onto 50 nodes
	go test -vet=off -run '^$$' -bench '^BenchmarkPlan$$' -benchtime 3x ./internal/cli
