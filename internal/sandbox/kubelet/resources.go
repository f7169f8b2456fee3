package kubelet

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/amazon-vpc-resource-controller-k8s/pkg/aws/vpc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/karpenter-tenon/tenon/internal/sandbox/aws"
	"github.com/karpenter-tenon/tenon/internal/sandbox/kubelet/userdata"
)

const (
	// DefaultMemoryOverhead is the share of an instance's memory that its kernel never sees.
	DefaultMemoryOverhead = 0.07

	kubeletMaxPods = 110
	// Graviton instances keep this much for the contiguous memory allocator.
	gravitonReservedMiB = 64
)

var gpuResources = map[string]corev1.ResourceName{"NVIDIA": "nvidia.com/gpu", "AMD": "amd.com/gpu", "Habana": "habana.ai/gaudi"}

// defaults is the kubelet configuration that an EKS image works out for its hardware. maxPods may be 0, for the image's.
func (s system) defaults(hardware aws.Hardware, maxPods int32) userdata.Kubelet {
	if s.windows() {
		maxPods = cmp.Or(maxPods, kubeletMaxPods)
	}
	maxPods = cmp.Or(maxPods, int32(hardware.MaxENIs*(hardware.IPv4PerENI-1)+2))
	cores := hardware.VCPUs
	millicores := 60 + 10*min(cores-1, 1) + 5*min(max(cores-2, 0), 2) + 25*max(cores-4, 0)/10
	return userdata.Kubelet{
		MaxPods:      maxPods,
		KubeReserved: map[string]string{"cpu": fmt.Sprintf("%dm", millicores), "memory": fmt.Sprintf("%dMi", 255+11*int64(maxPods)), "ephemeral-storage": "1Gi"},
		EvictionHard: map[string]string{"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%"},
	}
}

func (s system) capacity(instance aws.Instance, settings userdata.Boot, memoryOverhead float64) corev1.ResourceList {
	hardware := instance.Hardware
	memoryMiB := hardware.MemoryMiB
	if hardware.Arch == "arm64" {
		memoryMiB -= gravitonReservedMiB
	}
	pods := int64(cmp.Or(settings.Kubelet.MaxPods, kubeletMaxPods))
	if perCore := int64(settings.Kubelet.PodsPerCore); perCore > 0 {
		pods = min(pods, perCore*int64(hardware.VCPUs))
	}
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(int64(hardware.VCPUs), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(int64(float64(memoryMiB<<10)*(1-memoryOverhead))<<10, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(s.storageBytes(instance, settings.RAID0), resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(pods, resource.DecimalSI),
	}
	for name, count := range s.devices(instance) {
		if count > 0 {
			capacity[name] = *resource.NewQuantity(int64(count), resource.DecimalSI)
		}
	}
	return capacity
}

func (s system) storageBytes(instance aws.Instance, raid0 bool) int64 {
	if raid0 && instance.Hardware.InstanceStoreGB > 0 {
		return int64(instance.Hardware.InstanceStoreGB) * 1e9
	}
	device := s.dataDevice
	if device == "" && len(instance.Image.BlockDevices) > 0 {
		device = instance.Image.BlockDevices[0].DeviceName
	}
	for _, disk := range instance.BlockDevices {
		if disk.DeviceName == device {
			return int64(disk.SizeGiB) << 30
		}
	}
	return 0
}

// devices counts what device plugins and the VPC resource controller advertise. Accelerators need the image's drivers.
func (s system) devices(instance aws.Instance) map[corev1.ResourceName]int {
	hardware, variant := instance.Hardware, instance.Image.Variant
	counts := map[corev1.ResourceName]int{}
	if name, known := gpuResources[hardware.GPUManufacturer]; known && (variant == aws.NVIDIA || variant == aws.GPU) {
		counts[name] = hardware.GPUs
	}
	if variant == aws.Neuron || variant == aws.GPU || instance.Image.Family == aws.Bottlerocket && variant == aws.Standard {
		counts["aws.amazon.com/neuron"], counts["aws.amazon.com/neuroncore"] = hardware.NeuronDevices, hardware.NeuronCores
	}
	for _, nic := range instance.Interfaces {
		if strings.HasPrefix(nic.Type, "efa") {
			counts["vpc.amazonaws.com/efa"]++
		}
	}
	if limits, known := vpc.Limits[instance.Type]; known {
		if s.windows() {
			counts["vpc.amazonaws.com/PrivateIPv4Address"] = limits.IPv4PerInterface - 1
		} else if limits.IsTrunkingCompatible {
			counts["vpc.amazonaws.com/pod-eni"] = limits.BranchInterface
		}
	}
	return counts
}

// allocatable is capacity less reservations and hard eviction thresholds. A kubelet exits if they exceed it.
func allocatable(capacity corev1.ResourceList, settings userdata.Kubelet) (corev1.ResourceList, error) {
	left := capacity.DeepCopy()
	take := func(name corev1.ResourceName, amount resource.Quantity) {
		if rest, ok := left[name]; ok {
			rest.Sub(amount)
			left[name] = rest
		}
	}
	for _, reserved := range []map[string]string{settings.KubeReserved, settings.SystemReserved} {
		for name, text := range reserved {
			amount, err := resource.ParseQuantity(text)
			if err != nil || amount.Sign() < 0 {
				return nil, fmt.Errorf("cannot reserve %q of %q", text, name)
			}
			take(corev1.ResourceName(name), amount)
		}
	}
	for signal, name := range map[string]corev1.ResourceName{"memory.available": corev1.ResourceMemory, "nodefs.available": corev1.ResourceEphemeralStorage} {
		text, set := settings.EvictionHard[signal]
		if !set {
			continue
		}
		amount, err := threshold(text, capacity[name])
		if err != nil {
			return nil, fmt.Errorf("eviction threshold %s: %w", signal, err)
		}
		take(name, amount)
	}
	for name, rest := range left {
		if rest.Sign() < 0 {
			return nil, fmt.Errorf("reservations exceed the node's %s of %s", name, new(capacity[name]))
		}
	}
	return left, nil
}

func threshold(text string, capacity resource.Quantity) (resource.Quantity, error) {
	number, isPercentage := strings.CutSuffix(text, "%")
	if !isPercentage {
		return resource.ParseQuantity(text)
	}
	percentage, err := strconv.ParseFloat(number, 64)
	if err != nil || percentage < 0 || percentage > 100 {
		return resource.Quantity{}, fmt.Errorf("%q is not a percentage", text)
	}
	if percentage == 100 { // turns the threshold off
		percentage = 0
	}
	return *resource.NewQuantity(int64(float64(capacity.Value())*percentage/100), resource.BinarySI), nil
}
