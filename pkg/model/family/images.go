package family

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

const latest = "latest"

// variant is the kind of machine that an image has drivers for.
type variant = []corev1.NodeSelectorRequirement

func standard() variant {
	return variant{
		{Key: v1.LabelInstanceGPUCount, Operator: corev1.NodeSelectorOpDoesNotExist},
		{Key: v1.LabelInstanceAcceleratorCount, Operator: corev1.NodeSelectorOpDoesNotExist},
	}
}

func nvidia() variant {
	return variant{{Key: v1.LabelInstanceGPUCount, Operator: corev1.NodeSelectorOpExists}}
}

func neuron() variant {
	return variant{{Key: v1.LabelInstanceAcceleratorCount, Operator: corev1.NodeSelectorOpExists}}
}

func parameter(name string, variants ...variant) ImageParameter {
	return ImageParameter{Name: name, Variants: variants}
}

// eksParameter names an Amazon Linux image. A pinned one is called after its
// product, the Kubernetes version and the release.
func eksParameter(kubernetesVersion, directory, product, release string) string {
	name := "recommended"
	if release != latest {
		name = product + "-" + kubernetesVersion + "-" + release
	}
	return "/aws/service/eks/optimized-ami/" + kubernetesVersion + "/" + directory + "/" + name + "/image_id"
}

// atLeast reports whether s is a version no older than major.minor.
func atLeast(s string, major, minor uint) bool {
	v, err := version.ParseGeneric(s)
	return err == nil && v.AtLeast(version.MajorMinor(major, minor))
}
