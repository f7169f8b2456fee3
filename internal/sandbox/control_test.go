package sandbox_test

import (
	"testing"

	"github.com/karpenter-tenon/tenon/internal/sandbox"
)

// RemoteAt only parses: nothing here makes a connection.
func TestOnlyLoopbackEndpointsAreAccepted(t *testing.T) {
	for endpoint, want := range map[string]bool{
		"http://127.0.0.1:4566":            true,
		"http://[::1]:4566/":               true,
		"http://localhost:4566":            true,
		"https://127.0.0.1:4566":           false,
		"http://192.0.2.1":                 false,
		"http://127.0.0.1.sandbox.invalid": false,
		"http://127.0.0.1@sandbox.invalid": false,
		"127.0.0.1:4566":                   false,
	} {
		if _, err := sandbox.RemoteAt(endpoint); (err == nil) != want {
			t.Errorf("%s: got %v, want accepted=%t", endpoint, err, want)
		}
	}
}
