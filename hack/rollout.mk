.PHONY: bench-rollout

bench-rollout: build ## Count what a broken image costs with and without amiRollout (about 4 minutes)
	go test -vet=off -run '^$$' -bench '^BenchmarkBrokenImage$$' -benchtime 1x -timeout 30m ./test/bench
