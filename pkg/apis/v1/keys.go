package v1

import (
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Labels that say where a node came from and where it runs.
const (
	LabelNodeClass = Group + "/ec2nodeclass"
	LabelZoneID    = "topology.k8s.aws/zone-id"

	LabelCapacityReservationID            = Group + "/capacity-reservation-id"
	LabelCapacityReservationType          = Group + "/capacity-reservation-type"
	LabelCapacityReservationInterruptible = Group + "/capacity-reservation-interruptible"
	LabelPlacementGroupID                 = Group + "/placement-group-id"
	LabelPlacementGroupPartition          = Group + "/placement-group-partition"

	// labelEBSZone is the EBS CSI driver's name for the zone.
	labelEBSZone = "topology.ebs.csi.aws.com/zone"
)

// Labels that describe an instance.
const (
	LabelInstanceFamily                       = Group + "/instance-family"
	LabelInstanceSize                         = Group + "/instance-size"
	LabelInstanceCategory                     = Group + "/instance-category"
	LabelInstanceGeneration                   = Group + "/instance-generation"
	LabelInstanceCapabilityFlex               = Group + "/instance-capability-flex"
	LabelInstanceCPU                          = Group + "/instance-cpu"
	LabelInstanceCPUManufacturer              = Group + "/instance-cpu-manufacturer"
	LabelInstanceCPUSustainedClockSpeedMHz    = Group + "/instance-cpu-sustained-clock-speed-mhz"
	LabelInstanceMemory                       = Group + "/instance-memory"
	LabelInstanceHypervisor                   = Group + "/instance-hypervisor"
	LabelInstanceEncryptionInTransitSupported = Group + "/instance-encryption-in-transit-supported"
	LabelInstanceLocalNVMe                    = Group + "/instance-local-nvme"
	LabelInstanceEBSBandwidth                 = Group + "/instance-ebs-bandwidth"
	LabelInstanceNetworkBandwidth             = Group + "/instance-network-bandwidth"
	LabelInstanceGPUName                      = Group + "/instance-gpu-name"
	LabelInstanceGPUManufacturer              = Group + "/instance-gpu-manufacturer"
	LabelInstanceGPUCount                     = Group + "/instance-gpu-count"
	LabelInstanceGPUMemory                    = Group + "/instance-gpu-memory"
	LabelInstanceAcceleratorName              = Group + "/instance-accelerator-name"
	LabelInstanceAcceleratorManufacturer      = Group + "/instance-accelerator-manufacturer"
	LabelInstanceAcceleratorCount             = Group + "/instance-accelerator-count"
	LabelInstanceTenancy                      = Group + "/instance-tenancy"
)

// The values of LabelInstanceTenancy.
const (
	TenancyDefault   = "default"
	TenancyDedicated = "dedicated"
)

var wellKnownLabels = []string{
	LabelZoneID,
	LabelCapacityReservationID, LabelCapacityReservationType, LabelCapacityReservationInterruptible,
	LabelPlacementGroupID, LabelPlacementGroupPartition,
	LabelInstanceFamily, LabelInstanceSize, LabelInstanceCategory, LabelInstanceGeneration, LabelInstanceCapabilityFlex,
	LabelInstanceCPU, LabelInstanceCPUManufacturer, LabelInstanceCPUSustainedClockSpeedMHz, LabelInstanceMemory,
	LabelInstanceHypervisor, LabelInstanceEncryptionInTransitSupported, LabelInstanceTenancy,
	LabelInstanceLocalNVMe, LabelInstanceEBSBandwidth, LabelInstanceNetworkBandwidth,
	LabelInstanceGPUName, LabelInstanceGPUManufacturer, LabelInstanceGPUCount, LabelInstanceGPUMemory,
	LabelInstanceAcceleratorName, LabelInstanceAcceleratorManufacturer, LabelInstanceAcceleratorCount,
}

// Extended resources that a node may offer.
const (
	ResourceNVIDIAGPU          corev1.ResourceName = "nvidia.com/gpu"
	ResourceAMDGPU             corev1.ResourceName = "amd.com/gpu"
	ResourceHabanaGaudi        corev1.ResourceName = "habana.ai/gaudi"
	ResourceNeuron             corev1.ResourceName = "aws.amazon.com/neuron"
	ResourceNeuronCore         corev1.ResourceName = "aws.amazon.com/neuroncore"
	ResourceEFA                corev1.ResourceName = "vpc.amazonaws.com/efa"
	ResourcePodENI             corev1.ResourceName = "vpc.amazonaws.com/pod-eni"
	ResourcePrivateIPv4Address corev1.ResourceName = "vpc.amazonaws.com/PrivateIPv4Address"
	ResourceNIPSlots           corev1.ResourceName = "eks.amazonaws.com/nip-slots"
)

// wellKnownResources are those that a NodeOverlay may not set. No instance type
// has ResourceNIPSlots by itself, so that one is left to overlays.
var wellKnownResources = []corev1.ResourceName{
	ResourceNVIDIAGPU, ResourceAMDGPU, ResourceHabanaGaudi, ResourceNeuron, ResourceNeuronCore,
	ResourceEFA, ResourcePodENI, ResourcePrivateIPv4Address,
}

// Annotations on EC2NodeClasses and NodeClaims.
const (
	// AnnotationHash holds EC2NodeClassSpec.Hash: the current one on a class,
	// the one at launch on a claim.
	AnnotationHash = Group + "/ec2nodeclass-hash"
	// AnnotationHashVersion says how AnnotationHash was computed. Hashes of
	// different versions are never compared.
	AnnotationHashVersion = Group + "/ec2nodeclass-hash-version"
	// AnnotationFieldHashes holds EC2NodeClassSpec.FieldHashes, so that drift
	// can name the fields that changed.
	AnnotationFieldHashes = "tenon.sh/field-hashes"
	// AnnotationInstanceProfile names the profile that a claim was launched
	// with, which keeps that profile from being cleaned up.
	AnnotationInstanceProfile = Group + "/instance-profile-name"
	// AnnotationTagged is "true" once a claim's instance has its late tags.
	AnnotationTagged = Group + "/tagged"
	// AnnotationClusterNameTagged is written together with AnnotationTagged.
	AnnotationClusterNameTagged = "compatibility." + Group + "/cluster-name-tagged"
	// AnnotationLaunch is the record written on a claim before EC2 is called.
	AnnotationLaunch = "tenon.sh/launch"
)

// TerminationFinalizer holds an EC2NodeClass until its nodes and AWS resources are gone.
const TerminationFinalizer = Group + "/termination"

// Tags on AWS resources.
const (
	TagClusterName = "eks:eks-cluster-name"
	TagNodePool    = karpv1.NodePoolLabelKey
	TagNodeClass   = LabelNodeClass
	TagNodeClaim   = "karpenter.sh/nodeclaim"
	TagName        = "Name"
	TagLaunchToken = "tenon.sh/launch-token"
)

// TagCluster is the key of the tag that marks a resource as owned by a cluster.
func TagCluster(cluster string) string { return "kubernetes.io/cluster/" + cluster }
