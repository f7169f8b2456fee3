# Releases. Each platform but this machine's compiles every dependency once more, which takes minutes.
PLATFORMS ?= linux/amd64 linux/arm64
# A repository for `make image` to push to, with the credentials of `docker login`.
IMAGE ?=
DIST := dist
# The folder of the programs' main packages.
COMMANDS := ./cmd

SHIP_FLAGS = -version '$(VERSION)' -binaries $(DIST)/build
IMAGE_PLATFORMS = $(filter linux/%,$(PLATFORMS))
# Beside bin/. With hack/tools.sh, the unpacked archive installs the sandbox's control plane for itself.
DIST_FILES := LICENSE README.md CONTRIBUTING.md internal/ec2data/README.md docs designs examples charts deploy hack/tools.sh hack/tools/go.mod hack/tools/go.sum

.PHONY: image dist $(addprefix programs-,$(PLATFORMS))

image: $(addprefix programs-,$(IMAGE_PLATFORMS)) ## Build the image into dist/image; with IMAGE=registry/repository, push it
	rm -rf $(DIST)/image
	go run ./hack/ship image $(SHIP_FLAGS) -platforms '$(IMAGE_PLATFORMS)' -output $(DIST)/image -repository '$(IMAGE)'

dist: $(addprefix programs-,$(PLATFORMS)) ## Put archives for PLATFORMS, chart packages and checksums in dist/
	@hack/tools.sh helm
	rm -f $(DIST)/*.tar.gz $(DIST)/*.tgz
	$(TOOLS)/helm package charts/karpenter charts/karpenter-crd --app-version '$(VERSION)' --destination $(DIST)
	go run ./hack/ship dist $(SHIP_FLAGS) -platforms '$(PLATFORMS)' -output $(DIST) $(DIST_FILES)

$(addprefix programs-,$(PLATFORMS)): programs-%:
	GOOS=$(*D) GOARCH=$(*F) go build -ldflags '$(LDFLAGS)' -o $(DIST)/build/$*/ $(COMMANDS)/...
	cp $(DIST)/build/$*/tenon $(DIST)/build/$*/kubectl-tenon

# A release. See docs/releasing.md.
# The platforms that get the command line alone, besides PLATFORMS.
CLI_PLATFORMS ?= darwin/amd64 darwin/arm64 windows/amd64
# Where the charts are pushed, with the credentials of `docker login`.
CHARTS ?= oci://$(IMAGE)/charts
# The GitHub repository whose release holds the archives, for the krew manifest.
HOMEPAGE ?= https://github.com/karpenter-tenon/tenon
ASSETS = $(DIST)/release

.PHONY: release publish push-charts package-charts check-release-inputs check-release $(addprefix cli-,$(CLI_PLATFORMS))

release: package-charts $(addprefix programs-,$(PLATFORMS)) $(addprefix cli-,$(CLI_PLATFORMS)) ## Put a release's files in dist/release (VERSION, IMAGE, HOMEPAGE)
	rm -rf $(ASSETS) && mkdir $(ASSETS) && cp $(DIST)/charts/*.tgz $(ASSETS)
	go run ./hack/ship dist $(SHIP_FLAGS) -platforms '$(PLATFORMS)' -output $(ASSETS) $(DIST_FILES)
	go run ./hack/ship assets $(SHIP_FLAGS) -platforms '$(sort $(PLATFORMS) $(CLI_PLATFORMS))' -output $(ASSETS) \
		-homepage '$(HOMEPAGE)'

# In this order, nothing is pushed until all is built, and no chart before the image that it names.
# `make -j` would lose that order, and gain little, since Go compiles in parallel anyway.
.NOTPARALLEL:
publish: release image push-charts ## Make a release, and push its image to IMAGE and its charts to CHARTS

push-charts: package-charts ## Push the charts to CHARTS, as VERSION and with IMAGE as their image
	for chart in $(DIST)/charts/*.tgz; do \
		$(TOOLS)/helm push "$$chart" '$(CHARTS)' $(if $(filter oci://127.0.0.1:% oci://localhost:%,$(CHARTS)),--plain-http) || exit; \
	done

package-charts: check-release-inputs
	@hack/tools.sh helm
	rm -rf $(DIST)/charts
	go run ./hack/ship chart -repository '$(IMAGE)' -output $(DIST)/charts
	$(TOOLS)/helm package $(DIST)/charts/karpenter charts/karpenter-crd --version '$(VERSION:v%=%)' \
		--app-version '$(VERSION)' --destination $(DIST)/charts

check-release-inputs:
	@go run ./hack/ship check -version '$(VERSION)' -repository '$(IMAGE)' -homepage '$(HOMEPAGE)'

$(addprefix cli-,$(CLI_PLATFORMS)): cli-%:
	GOOS=$(*D) GOARCH=$(*F) go build -ldflags '$(LDFLAGS)' -o $(DIST)/build/$*/ $(COMMANDS)/tenon

check-release: programs ## Lint the workflows, and publish a release of stand-in programs to a registry on loopback
	@hack/tools.sh actionlint helm
	$(TOOLS)/actionlint .github/workflows/*.yaml deploy/pull-request.yaml
	go test -vet=off -tags conformance -count 1 -timeout 30m ./hack/ship

# What later versions must stay compatible with. See CONTRIBUTING.md.
RELEASES := test/release/testdata

# For record-release: the release's name, and its source tree after `make build`.
RELEASE ?=
FROM ?=

.PHONY: check-api record-release

check-api: ## Fail if the Go API under pkg/ is incompatible with a release
	go run ./hack/goapi check $(RELEASES)/*/go-api.txt

record-release: CONTROLLER = $(FROM)/bin/controller
record-release: tools ## Record what a release promises and stores (RELEASE, FROM, CONTROLLER)
	@[ -n '$(RELEASE)' ] && [ -d '$(FROM)/pkg' ] || { echo "Set RELEASE to a name and FROM to a source tree." >&2; exit 1; }
	mkdir -p '$(RELEASES)/$(RELEASE)'
	go run ./hack/goapi record '$(FROM)' >'$(RELEASES)/$(RELEASE)/go-api.txt'
	TENON_BIN='$(call from-here,$(FROM))/bin' go test -vet=off -count 1 -parallel 4 ./test/release \
		-record '$(RELEASE)' -tree '$(call from-here,$(FROM))' -controller '$(call from-here,$(CONTROLLER))'
