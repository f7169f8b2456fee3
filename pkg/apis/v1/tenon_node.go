package v1

import "k8s.io/apimachinery/pkg/api/resource"

// PodNetworking describes the cluster's CNI. It does not configure it.
//
// +kubebuilder:validation:XValidation:rule="self.mode != 'Overlay' || !has(self.reservedENIs)",message="reservedENIs has no meaning in Overlay mode"
type PodNetworking struct {
	// Mode is how pods get addresses. SecondaryIP takes one address of the subnet
	// for each pod. PrefixDelegation takes them 16 at a time, on Nitro and bare metal
	// instances; others count as SecondaryIP. Overlay takes none. In every mode a
	// node runs at most 110 pods, or 250 with more than 30 vCPUs.
	Mode PodNetworkingMode `json:"mode"`

	// ReservedENIs is the number of network interfaces that carry no pod addresses,
	// such as 1 with custom networking. Unset, the controller's --reserved-enis holds.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=64
	ReservedENIs *int32 `json:"reservedENIs,omitempty"`
}

// PodNetworkingMode is a way to give pods addresses.
//
// +kubebuilder:validation:Enum=SecondaryIP;PrefixDelegation;Overlay
type PodNetworkingMode string

// The ways to give pods addresses.
const (
	PodNetworkingSecondaryIP      PodNetworkingMode = "SecondaryIP"
	PodNetworkingPrefixDelegation PodNetworkingMode = "PrefixDelegation"
	PodNetworkingOverlay          PodNetworkingMode = "Overlay"
)

// VolumeSize makes the data volume grow with the instance.
type VolumeSize struct {
	// PerVCPU is added to the volume's configured or default size for each vCPU. It
	// is a whole number of Mi, M, Gi or G, up to 9999, or of Ti or T, up to 9,
	// or a fraction under 10Gi or 10G, such as 0.5Gi.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]{0,3}(Mi|M|Gi|G)|[0-9]\.[0-9]{1,3}(Gi|G)|[1-9](Ti|T))$`
	PerVCPU resource.Quantity `json:"perVCPU"`

	// Max is the size at which the volume stops growing. It is a whole number of Gi,
	// G, Ti or T, up to 59000Gi, 64000G, 58Ti or 64T, or a fraction such as 1.5Ti.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(([1-9][0-9]{0,3}|[1-4][0-9]{4}|5[0-8][0-9]{3}|59000)Gi|([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-3][0-9]{3}|64000)G|([1-9]|[1-4][0-9]|5[0-8])Ti|([1-9]|[1-5][0-9]|6[0-4])T|[1-9]\.[0-9]{1,3}(Ti|T))$`
	Max resource.Quantity `json:"max"`
}

// LabelKey is the key of a Kubernetes label.
//
// +kubebuilder:validation:MaxLength=317
// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`
type LabelKey string

// SecurityGroupDrift says when a node's security groups have drifted.
//
// +kubebuilder:validation:Enum=Exact;AllowExtra
type SecurityGroupDrift string

// The ways to compare a node's security groups with its class's.
const (
	SecurityGroupDriftExact      SecurityGroupDrift = "Exact"
	SecurityGroupDriftAllowExtra SecurityGroupDrift = "AllowExtra"
)

// ReservationPreference says whether an on-demand instance may fill an open capacity reservation.
//
// +kubebuilder:validation:Enum=none;open
type ReservationPreference string

// The preferences, as EC2 spells them.
const (
	ReservationPreferenceNone ReservationPreference = "none"
	ReservationPreferenceOpen ReservationPreference = "open"
)
