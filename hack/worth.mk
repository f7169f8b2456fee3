.PHONY: bench-worth

bench-worth: build ## Compare what workloads cost with and without podNetworking and pricing
	go test -vet=off -run '^$$' -bench '^BenchmarkWorthOf(PodNetworking|Pricing)$$' -benchtime 1x -timeout 30m ./test/bench
