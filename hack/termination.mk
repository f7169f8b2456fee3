.PHONY: bench-warnings bench-volumes

bench-warnings: build ## Time the response to 1,000 spot warnings at once
	go test -vet=off -run '^$$' -bench '^BenchmarkSpotWarnings$$' -benchtime 1x -timeout 30m ./test/bench

bench-volumes: build ## Time a dead node's volume with and without --release-volumes (about 10 minutes)
	go test -vet=off -run '^$$' -bench '^BenchmarkVolumeRelease$$' -benchtime 1x -timeout 30m ./test/bench
