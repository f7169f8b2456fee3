# The agent's tests run AWS's instance metadata mock.
test: $(TOOLS)/ec2-metadata-mock

$(TOOLS)/ec2-metadata-mock: hack/tools/metadata-mock/go.mod
	go -C $(<D) build -buildvcs=false -ldflags '-s -w' -o '$(abspath $@)' github.com/aws/amazon-ec2-metadata-mock/cmd/ec2-metadata-mock
