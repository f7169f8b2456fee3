package family

import (
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

// disk returns a default volume: encrypted gp3.
func disk(device string, gibibytes int64) v1.BlockDeviceMapping {
	return v1.BlockDeviceMapping{DeviceName: device, EBS: &v1.BlockDevice{
		Encrypted:  new(true),
		VolumeType: "gp3",
		VolumeSize: resource.NewQuantity(gibibytes<<30, resource.BinarySI),
	}}
}

func wantsRAID0(spec *v1.EC2NodeClassSpec) bool {
	return spec.InstanceStorePolicy == v1.InstanceStorePolicyRAID0
}
