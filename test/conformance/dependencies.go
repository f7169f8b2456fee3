//go:build dependencies

package conformance

// The regression suite is all test files, so nothing can import it. Importing what it does keeps the modules that it
// needs in go.mod.
import (
	_ "sigs.k8s.io/karpenter/kwok/apis/v1alpha1"
	_ "sigs.k8s.io/karpenter/pkg/test/expectations"
	_ "sigs.k8s.io/karpenter/test/pkg/environment/common"
)
