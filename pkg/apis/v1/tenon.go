package v1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TenonSpec holds Tenon's additions to the API.
type TenonSpec struct {
	// Interruption says how to respond when AWS announces that a node may go away.
	// Changing it does not replace nodes.
	Interruption *Interruption `json:"interruption,omitempty"`

	// Termination says how a drained node ends. Changing it does not replace nodes.
	Termination *Termination `json:"termination,omitempty"`

	// PodNetworking makes each node's pod limit, and the memory reserved for that
	// many pods, follow the mode of the CNI. kubelet.maxPods still wins.
	PodNetworking *PodNetworking `json:"podNetworking,omitempty"`

	// VolumeSize gives larger instances a larger data volume, and so more ephemeral storage.
	VolumeSize *VolumeSize `json:"volumeSize,omitempty"`

	// Subnets keeps launches out of subnets that have no room for a node's pods.
	// Changing it does not replace nodes.
	Subnets *SubnetPolicy `json:"subnets,omitempty"`

	// Spot says which spot capacity to buy. Changing it does not replace nodes.
	Spot *SpotPolicy `json:"spot,omitempty"`

	// Pricing brings discounts and fees into scheduling, consolidation and launches.
	// Changing it drifts no node, but consolidation acts on the new prices.
	Pricing *Pricing `json:"pricing,omitempty"`

	// AMIRollout holds a new image back until it is old enough and has been tried on
	// a few nodes. Changing it replaces nodes only if it changes their image.
	AMIRollout *AMIRollout `json:"amiRollout,omitempty"`

	// TagsFromLabels maps the key of an EC2 tag to the label of the NodePool's template
	// that gives its value. A node without the label keeps the value in spec.tags, if any.
	// +kubebuilder:validation:MaxProperties=43
	// +kubebuilder:validation:XValidation:rule="self.all(k, size(k) > 0 && size(k) <= 128)",message="a tag key has 1 to 128 characters"
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('aws:') && !k.startsWith('kubernetes.io/cluster') && !k.startsWith('tenon.sh/'))",message="tag keys that begin with aws:, kubernetes.io/cluster or tenon.sh/ are reserved"
	// +kubebuilder:validation:XValidation:rule="['eks:eks-cluster-name', 'karpenter.sh/nodepool', 'karpenter.sh/nodeclaim', 'karpenter.k8s.aws/ec2nodeclass'].all(k, !(k in self))",message="the keys eks:eks-cluster-name, karpenter.sh/nodepool, karpenter.sh/nodeclaim and karpenter.k8s.aws/ec2nodeclass are reserved"
	TagsFromLabels map[string]LabelKey `json:"tagsFromLabels,omitempty"`

	// SecurityGroupDrift is Exact, the default, to replace a node whose security groups
	// differ from the class's, or AllowExtra to replace it only if it lacks one.
	SecurityGroupDrift SecurityGroupDrift `json:"securityGroupDrift,omitempty"`

	// CapacityReservationPreference is open to let on-demand instances fill matching
	// open capacity reservations, or none to keep them out. Unset, it is none while
	// the ReservedCapacity feature gate is on, and otherwise open.
	CapacityReservationPreference ReservationPreference `json:"capacityReservationPreference,omitempty"`

	// UserDataTemplate is the user data of the Custom family as a Go template, which
	// is given the cluster, and the node's labels, taints and kubelet settings.
	// +kubebuilder:validation:MaxLength=65536
	UserDataTemplate string `json:"userDataTemplate,omitempty"`
}

// Extras returns spec.tenon, which is all zero if the class has none.
func (s *EC2NodeClassSpec) Extras() TenonSpec {
	if s.Tenon == nil {
		return TenonSpec{}
	}
	return *s.Tenon
}

// Interruption holds the response to each kind of notice.
type Interruption struct {
	// Spot is the response to the two-minute warning of a spot interruption. Both
	// values start the replacement at once. Drain waits for PodDisruptionBudgets.
	// Deadline also makes sure that every pod gets its SIGTERM and its grace period
	// before the instance is reclaimed, even if a budget blocks it.
	// +kubebuilder:default=Drain
	Spot SpotResponse `json:"spot,omitempty"`

	// Rebalance is the response to a rebalance recommendation. Replace has a new
	// node ready before the old one drains, within the NodePool's disruption budgets.
	// +kubebuilder:default=Ignore
	Rebalance RebalanceResponse `json:"rebalance,omitempty"`

	// Maintenance is the response to scheduled maintenance. Drain drains the node at
	// once. Replace goes through the NodePool's disruption budgets, and forces a
	// drain shortly before the event.
	// +kubebuilder:default=Drain
	Maintenance MaintenanceResponse `json:"maintenance,omitempty"`
}

// SpotResponse is a response to a spot interruption.
//
// +kubebuilder:validation:Enum=Drain;Deadline
type SpotResponse string

// The responses to a spot interruption.
const (
	SpotDrain    SpotResponse = "Drain"
	SpotDeadline SpotResponse = "Deadline"
)

// RebalanceResponse is a response to a rebalance recommendation.
//
// +kubebuilder:validation:Enum=Ignore;Replace
type RebalanceResponse string

// The responses to a rebalance recommendation.
const (
	RebalanceIgnore  RebalanceResponse = "Ignore"
	RebalanceReplace RebalanceResponse = "Replace"
)

// MaintenanceResponse is a response to scheduled maintenance.
//
// +kubebuilder:validation:Enum=Drain;Replace;Ignore
type MaintenanceResponse string

// The responses to scheduled maintenance.
const (
	MaintenanceDrain   MaintenanceResponse = "Drain"
	MaintenanceReplace MaintenanceResponse = "Replace"
	MaintenanceIgnore  MaintenanceResponse = "Ignore"
)

// Termination says how a drained node ends.
type Termination struct {
	// MinDelay keeps an instance alive for this long after it has left the load
	// balancers, so that connections through it can finish. It never holds an
	// instance past a hard deadline. It is a duration such as 90s, of at most 1h.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) <= duration('1h')",message="must be a duration from 0s to 1h, such as 90s or 2m"
	MinDelay metav1.Duration `json:"minDelay,omitzero"`
}

// Interruption returns the responses to notices, with their defaults filled in.
func (s *EC2NodeClassSpec) Interruption() Interruption {
	var set Interruption
	if s.Tenon != nil && s.Tenon.Interruption != nil {
		set = *s.Tenon.Interruption
	}
	return Interruption{
		Spot:        cmp.Or(set.Spot, SpotDrain),
		Rebalance:   cmp.Or(set.Rebalance, RebalanceIgnore),
		Maintenance: cmp.Or(set.Maintenance, MaintenanceDrain),
	}
}

// MinDelay returns how long an instance outlives its place in the load balancers.
func (s *EC2NodeClassSpec) MinDelay() time.Duration {
	if s.Tenon == nil || s.Tenon.Termination == nil {
		return 0
	}
	return s.Tenon.Termination.MinDelay.Duration
}
