package notice

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

// Scope says which nodes without a NodeClaim are ours to drain, and which lifecycle hooks ours to answer.
type Scope struct {
	Cluster string
	// ManagedTag is the key of the tag that opts an instance in.
	ManagedTag string
	// HookName, if set, is the only hook to answer.
	HookName string
}

// Unmanaged reports whether nothing else looks after the node's end. Karpenter does for its own, and EKS for those of
// managed node groups and Auto Mode.
func Unmanaged(node *corev1.Node) bool {
	for _, key := range []string{karpv1.NodePoolLabelKey, v1.LabelNodeClass, "eks.amazonaws.com/nodegroup"} {
		if _, ok := node.Labels[key]; ok {
			return false
		}
	}
	return true
}

// Covers reports whether an instance with these tags has opted in. EventBridge rules match a whole account, and the
// tag is usually the same in every cluster, so an instance that names only other clusters has not.
func (s Scope) Covers(tags map[string]string) bool {
	_, managed := tags[s.ManagedTag]
	_, karpenter := tags[v1.TagNodeClass]
	_, eks := tags["eks:nodegroup-name"]
	if !managed || karpenter || eks {
		return false
	}
	if _, ours := tags[v1.TagCluster(s.Cluster)]; ours {
		return true
	}
	for key := range tags {
		if strings.HasPrefix(key, v1.TagCluster("")) {
			return false
		}
	}
	return true
}

// Answers reports whether the named hook is ours to complete.
func (s Scope) Answers(hook string) bool { return s.HookName == "" || s.HookName == hook }
