package cloudprovider

import "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"

// The core names the 600 cheapest suitable types in a claim, and it and the API server then copy, compare and
// validate them at each of the claim's dozen writes. A launch uses 60, after leaving out metal and accelerators;
// 200 give it the same 60 to choose from. This is set on import so that every command that schedules agrees.
func init() { scheduling.MaxInstanceTypes = 200 }
