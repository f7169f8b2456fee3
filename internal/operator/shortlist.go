package operator

import "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"

// MaxInstanceTypes is how many of the cheapest suitable types a NodeClaim names. The core's own limit is 600, which it
// and the API server copy, compare and validate at each of a claim's dozen writes. A launch uses 60, after leaving
// out metal and accelerators, and finds the same 60 among 200.
const MaxInstanceTypes = 200

// LimitInstanceTypes sets the core's global limit to MaxInstanceTypes. A program calls it before it schedules.
func LimitInstanceTypes() { scheduling.MaxInstanceTypes = MaxInstanceTypes }
