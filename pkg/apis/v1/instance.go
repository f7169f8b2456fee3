package v1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// BlockDeviceMapping attaches one EBS volume to a node.
type BlockDeviceMapping struct {
	// DeviceName is where the volume appears, such as /dev/xvda.
	DeviceName string `json:"deviceName,omitempty"`

	// EBS describes the volume.
	EBS *BlockDevice `json:"ebs,omitempty"`

	// RootVolume marks the volume that holds the kubelet's root directory. Its size
	// is taken as the node's ephemeral storage.
	RootVolume bool `json:"rootVolume,omitempty"`
}

// BlockDevice is an EBS volume that is created at launch.
//
// +kubebuilder:validation:XValidation:rule="has(self.snapshotID) || has(self.volumeSize)",message="needs volumeSize or snapshotID"
// +kubebuilder:validation:XValidation:rule="!has(self.volumeInitializationRate) || (has(self.snapshotID) && size(self.snapshotID) > 0)",message="volumeInitializationRate needs a snapshotID"
type BlockDevice struct {
	// DeleteOnTermination says whether the volume is deleted with its instance.
	DeleteOnTermination *bool `json:"deleteOnTermination,omitempty"`

	// Encrypted says whether the volume is encrypted.
	Encrypted *bool `json:"encrypted,omitempty"`

	// IOPS is the number of operations a second to provision, for gp3, io1 and io2.
	IOPS *int64 `json:"iops,omitempty"`

	// Throughput is the MiB a second to provision, for gp3.
	Throughput *int64 `json:"throughput,omitempty"`

	// KMSKeyID is the ID, alias or ARN of the key that encrypts the volume.
	KMSKeyID string `json:"kmsKeyID,omitempty"`

	// SnapshotID is the snapshot that the volume starts from.
	SnapshotID string `json:"snapshotID,omitempty"`

	// VolumeType is the kind of EBS volume.
	// +kubebuilder:validation:Enum=standard;io1;io2;gp2;sc1;st1;gp3
	VolumeType string `json:"volumeType,omitempty"`

	// VolumeInitializationRate is the MiB a second at which the snapshot is loaded.
	// +kubebuilder:validation:Minimum=100
	// +kubebuilder:validation:Maximum=300
	VolumeInitializationRate *int32 `json:"volumeInitializationRate,omitempty"`

	// VolumeSize is a whole number of Gi, G, Ti or T, up to 59000Gi, 64000G, 58Ti or
	// 64T. It is rounded up to whole GiB. Without it, the snapshot decides.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(([1-9][0-9]{0,3}|[1-4][0-9]{4}|5[0-8][0-9]{3}|59000)Gi|([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-3][0-9]{3}|64000)G|([1-9]|[1-4][0-9]|5[0-8])Ti|([1-9]|[1-5][0-9]|6[0-4])T)$`
	VolumeSize *resource.Quantity `json:"volumeSize,omitempty"`
}

// InstanceStorePolicy says how an instance's local disks are used.
//
// +kubebuilder:validation:Enum=RAID0
type InstanceStorePolicy string

// InstanceStorePolicyRAID0 stripes the local disks and uses them as ephemeral storage.
const InstanceStorePolicyRAID0 InstanceStorePolicy = "RAID0"

// MetadataOptions configure the instance metadata service.
type MetadataOptions struct {
	// HTTPEndpoint turns the service on or off.
	// +kubebuilder:default=enabled
	// +kubebuilder:validation:Enum=enabled;disabled
	HTTPEndpoint string `json:"httpEndpoint,omitempty"`

	// HTTPProtocolIPv6 turns the service's IPv6 address on or off.
	// +kubebuilder:default=disabled
	// +kubebuilder:validation:Enum=enabled;disabled
	HTTPProtocolIPv6 string `json:"httpProtocolIPv6,omitempty"`

	// HTTPPutResponseHopLimit is how many hops a token may travel. Pods that are not
	// on the host network need 2.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	HTTPPutResponseHopLimit int64 `json:"httpPutResponseHopLimit,omitempty"`

	// HTTPTokens says whether requests need a token (IMDSv2).
	// +kubebuilder:default=required
	// +kubebuilder:validation:Enum=required;optional
	HTTPTokens string `json:"httpTokens,omitempty"`
}

var defaultMetadata = MetadataOptions{HTTPEndpoint: "enabled", HTTPProtocolIPv6: "disabled", HTTPPutResponseHopLimit: 1, HTTPTokens: "required"}

// Metadata returns the metadata options with their defaults filled in, also for
// a spec that has not been through the API server.
func (s *EC2NodeClassSpec) Metadata() MetadataOptions {
	set := s.MetadataOptions
	if set == nil {
		return defaultMetadata
	}
	return MetadataOptions{
		HTTPEndpoint:            cmp.Or(set.HTTPEndpoint, defaultMetadata.HTTPEndpoint),
		HTTPProtocolIPv6:        cmp.Or(set.HTTPProtocolIPv6, defaultMetadata.HTTPProtocolIPv6),
		HTTPPutResponseHopLimit: cmp.Or(set.HTTPPutResponseHopLimit, defaultMetadata.HTTPPutResponseHopLimit),
		HTTPTokens:              cmp.Or(set.HTTPTokens, defaultMetadata.HTTPTokens),
	}
}

// NetworkInterface is one network interface of a node.
type NetworkInterface struct {
	// NetworkCardIndex is the network card that the interface is on.
	// +kubebuilder:validation:Minimum=0
	NetworkCardIndex int32 `json:"networkCardIndex"`

	// DeviceIndex is the interface's position on its card.
	// +kubebuilder:validation:Minimum=0
	DeviceIndex int32 `json:"deviceIndex"`

	// InterfaceType is interface for one with IP addresses, or efa-only for an
	// Elastic Fabric Adapter that has none.
	InterfaceType InterfaceType `json:"interfaceType"`
}

// InterfaceType is a kind of network interface.
//
// +kubebuilder:validation:Enum=interface;efa-only
type InterfaceType string

// The kinds of network interface.
const (
	InterfaceTypeInterface InterfaceType = "interface"
	InterfaceTypeEFAOnly   InterfaceType = "efa-only"
)

// ConnectionTracking holds idle timeouts, in seconds.
//
// +kubebuilder:validation:XValidation:rule="has(self.tcpEstablishedTimeout) || has(self.udpStreamTimeout) || has(self.udpTimeout)",message="set at least one timeout"
type ConnectionTracking struct {
	// TCPEstablishedTimeout is the seconds that an established TCP connection may idle.
	// +kubebuilder:validation:Minimum=60
	// +kubebuilder:validation:Maximum=432000
	TCPEstablishedTimeout *int32 `json:"tcpEstablishedTimeout,omitempty"`

	// UDPStreamTimeout is the seconds that a UDP flow may idle after several exchanges.
	// +kubebuilder:validation:Minimum=60
	// +kubebuilder:validation:Maximum=180
	UDPStreamTimeout *int32 `json:"udpStreamTimeout,omitempty"`

	// UDPTimeout is the seconds that a UDP flow may idle after at most one exchange.
	// +kubebuilder:validation:Minimum=30
	// +kubebuilder:validation:Maximum=60
	UDPTimeout *int32 `json:"udpTimeout,omitempty"`
}

// CPUOptions configure the processor of a node.
type CPUOptions struct {
	// NestedVirtualization lets a node run virtual machines. When it is enabled,
	// only instance types that support it are launched.
	// +kubebuilder:validation:Enum=enabled;disabled
	NestedVirtualization string `json:"nestedVirtualization,omitempty"`
}
