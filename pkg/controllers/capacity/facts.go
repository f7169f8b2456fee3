package capacity

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/model/node"
)

// report is what a node says of its memory. It is zero until the node names its instance.
type report struct {
	providerID            string
	registered            bool
	capacity, allocatable int64
}

func reportOf(n *corev1.Node) report {
	if n.Spec.ProviderID == "" {
		return report{}
	}
	r := report{
		providerID: n.Spec.ProviderID, registered: n.Labels[karpv1.NodeRegisteredLabelKey] == "true",
		capacity: n.Status.Capacity.Memory().Value(), allocatable: n.Status.Allocatable.Memory().Value(),
	}
	// The core takes the huge pages that a NodeOverlay declares out of memory, so they must not count twice.
	for name, size := range n.Status.Capacity {
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			r.allocatable += size.Value()
		}
	}
	return r
}

// launch is what a claim says of its instance. It is zero until the claim is launched.
type launch struct {
	providerID, imageID, instanceType, classHash string
	nominalMiB                                   int64
}

func launchOf(claim *karpv1.NodeClaim) launch {
	if claim.Status.ProviderID == "" {
		return launch{}
	}
	nominalMiB, _ := strconv.ParseInt(claim.Labels[v1.LabelInstanceMemory], 10, 32)
	return launch{
		providerID:   claim.Status.ProviderID,
		imageID:      claim.Status.ImageID,
		instanceType: claim.Labels[corev1.LabelInstanceTypeStable],
		classHash:    claim.Annotations[v1.AnnotationHash],
		nominalMiB:   nominalMiB,
	}
}

func observation(l launch, r report) node.Observation {
	return node.Observation{
		ImageID: l.imageID, InstanceType: l.instanceType, ClassHash: l.classHash, NominalMiB: l.nominalMiB,
		Capacity: r.capacity, Allocatable: r.allocatable,
	}
}
