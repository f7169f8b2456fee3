# Test suites that are too slow for `make test`.

# A real account and a spare cluster. See docs/conformance-aws.md.
CLUSTER ?=
CLASS ?= default
FLEET ?= 500
POD_IMAGE ?= registry.k8s.io/pause:3.10
CONFIRM ?=
CLEANUP ?=

.PHONY: conformance-aws check-conformance-aws

# With exec, a signal that make passes on reaches the program, which then removes what it made.
conformance-aws: ## Check on a real account, for money, what the simulator assumes (CLUSTER, CLASS, FLEET)
	go build -ldflags '-s -w' -o bin/conformance/ ./test/conformance/aws
	@exec bin/conformance/aws -cluster '$(CLUSTER)' -class '$(CLASS)' -fleet '$(FLEET)' -pod-image '$(POD_IMAGE)' \
		-confirm '$(CONFIRM)' -cleanup '$(CLEANUP)' -report '$(DIST)/conformance-aws.md'

check-conformance-aws: cluster-tools programs ## Test that command from start to end, on a sandbox
	go test -vet=off -count 1 -timeout 30m ./test/conformance/aws -whole

# Seeded faults. See docs/reliability.md.
SEEDS ?= 50
FIRST ?= 1
PARALLEL ?= 4

.PHONY: chaos

chaos: cluster-tools ## Run seeded faults against the controller (SEEDS=50 FIRST=1 PARALLEL=4, RACE=1 for the race detector)
	CGO_ENABLED=$(if $(RACE),1,0) go build $(if $(RACE),$(RACE_FLAGS)) -ldflags '$(LDFLAGS)' -o bin/chaos/ ./cmd/controller ./cmd/webhook
	TENON_BIN=$(CURDIR)/bin/chaos go test -vet=off -v -count=1 -timeout 0 ./test/chaos -lanes $(PARALLEL) -first $(FIRST) -seeds $(SEEDS)

.PHONY: test-repack

test-repack: build ## Upset a repack at each of its steps (about 10 minutes)
	go test -vet=off -v -count=1 -timeout 1h ./test/e2e -run '^TestRepackAtEachStep$$' -repack-steps

# Other projects' tests, run against Tenon. See docs/conformance.md.
# Regular expressions for the names of specs.
FOCUS ?=
SKIP ?=
SHARDS ?= 3
CONFORMANCE_OUTPUT ?= dist/conformance

CONFORMANCE_TEST = go test -vet=off -tags conformance -count 1 -v -timeout 0 ./test/conformance
MOTO := .tools/moto/bin/moto_server

.PHONY: conformance-core conformance-moto

# The expressions travel in the environment, so that neither make nor the shell expands them.
conformance-core: export CONFORMANCE_FOCUS := $(value FOCUS)
conformance-core: export CONFORMANCE_SKIP := $(value SKIP)
conformance-core: cluster-tools programs ## Run Karpenter's own suites against Tenon (FOCUS, SKIP, SHARDS, PACKING)
	go test -c -vet=off -ldflags '-s -w' -o $(TOOLS)/ $(addprefix sigs.k8s.io/karpenter/test/suites/,regression disruption)
	$(CONFORMANCE_TEST) -run '^TestRegression$$' -suites '$(abspath $(TOOLS))' -shards '$(SHARDS)' \
		-packing '$(PACKING)' \
		-focus "$$CONFORMANCE_FOCUS" -skip-specs "$$CONFORMANCE_SKIP" -output '$(abspath $(CONFORMANCE_OUTPUT))'

conformance-moto: cluster-tools programs $(MOTO) ## Launch and terminate instances against moto
	$(CONFORMANCE_TEST) -run '^TestMoto$$' -moto '$(abspath $(MOTO))'

$(MOTO):
	@conda=$$(command -v micromamba || command -v mamba || command -v conda) || \
		{ echo 'moto comes from conda-forge: install micromamba, mamba or conda first' >&2; exit 1; }; \
	"$$conda" create --yes --quiet --prefix '$(abspath .tools/moto)' --override-channels --channel conda-forge moto=5.1.22 flask

INPUTS ?= 1000
SEED ?= 1
CLOUD_INIT := .tools/cloud-init
KUBELET_JUDGE := $(TOOLS)/kubelet-judge

.PHONY: conformance-node

conformance-node: $(CLOUD_INIT) ## Give generated user data to cloud-init's and the kubelet's own code (INPUTS, SEED)
	go -C hack/tools/kubelet-judge build -ldflags '-s -w' -o '$(abspath $(KUBELET_JUDGE))' .
	go test -vet=off -count 1 -timeout 30m -v ./test/conformance/node -inputs '$(INPUTS)' -seed '$(SEED)' \
		-kubelet-judge '$(abspath $(KUBELET_JUDGE))' \
		-cloud-init '$(abspath $(CLOUD_INIT))/usr/lib/python3/dist-packages'

# Unpacked rather than installed, since cloud-init would take over the machine at its next boot.
$(CLOUD_INIT):
	rm -rf $@.partial && mkdir -p $@.partial
	cd $@.partial && apt-get download cloud-init \
		$(addprefix python3-,yaml requests urllib3 idna certifi chardet charset-normalizer six)
	cd $@.partial && for package in *.deb; do dpkg-deb --extract "$$package" . || exit; done
	mv $@.partial $@

# The page of `tenon cost -o html`, in a real browser.
CHROMIUM ?= chromium
SCREENSHOTS ?= dist/page

.PHONY: test-page

test-page: ## Check the cost report's page in headless Chromium, and take pictures of it (CHROMIUM, SCREENSHOTS)
	@command -v '$(CHROMIUM)' >/dev/null || { echo 'install Chromium, or name it with CHROMIUM=PATH' >&2; exit 1; }
	mkdir -p '$(SCREENSHOTS)'
	go test -vet=off -count 1 -v -run '^TestInABrowser$$' ./internal/cli/bill/page \
		-chromium '$(CHROMIUM)' -screenshots '$(call from-here,$(SCREENSHOTS))'
