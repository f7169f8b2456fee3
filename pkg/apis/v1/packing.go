package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Packing says how pending pods are divided among new nodes.
//
// +kubebuilder:validation:XValidation:rule="!has(self.repack) || has(self.policy) && self.policy == 'Cheapest'",message="repack needs policy Cheapest"
type Packing struct {
	// Policy is FirstFit, the default, to add pods to a node while any instance type can
	// hold them, or Cheapest to buy the set of nodes that costs least.
	Policy PackingPolicy `json:"policy,omitempty"`

	// MaxNodeCPU is the most vCPUs that Cheapest plans for one node. A pod that
	// needs more still gets its node. FirstFit ignores it.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	MaxNodeCPU int32 `json:"maxNodeCPU,omitempty"`

	// Repack replaces running nodes by cheaper ones, a few at a time. It is off unless
	// set, and needs the Cheapest policy and Tenon's webhook.
	Repack *Repack `json:"repack,omitempty"`
}

// Repack says which moves are worth their evictions. A move replaces some nodes by others, or by room that exists.
type Repack struct {
	// MinSavingPercent is the least that a move must save, of the price of the nodes
	// that it replaces. The default is 5.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=99
	MinSavingPercent *int32 `json:"minSavingPercent,omitempty"`

	// Interval is the least time from the end of one move in a pool to the start of the
	// next. It is a duration from 0s to 168h, and 2m if unset. Below 2m it also shortens
	// the time for which young pods are spared from moves that save little.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) <= duration('168h')",message="must be a duration from 0s to 168h, such as 10m"
	Interval *metav1.Duration `json:"interval,omitempty"`
}

// PackingPolicy is a way to divide pending pods among new nodes.
//
// +kubebuilder:validation:Enum=FirstFit;Cheapest
type PackingPolicy string

// The packing policies.
const (
	PackingFirstFit PackingPolicy = "FirstFit"
	PackingCheapest PackingPolicy = "Cheapest"
)

// Packing returns spec.tenon.packing, with the default policy if it names none.
func (s *EC2NodeClassSpec) Packing() Packing {
	var packing Packing
	if set := s.Extras().Packing; set != nil {
		packing = *set
	}
	if packing.Policy == "" {
		packing.Policy = PackingFirstFit
	}
	return packing
}
