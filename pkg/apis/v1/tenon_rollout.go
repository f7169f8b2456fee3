package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AMIRollout says when, and how fast, nodes move to a new image.
//
// +kubebuilder:validation:XValidation:rule="!has(self.soak) || has(self.canary)",message="soak needs canary"
// +kubebuilder:validation:XValidation:rule="!has(self.joinTimeout) || has(self.canary)",message="joinTimeout needs canary"
type AMIRollout struct {
	// MinimumAge is how long ago an image must have been created before it is taken.
	// It is a duration such as 168h, of at most 8760h.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) <= duration('8760h')",message="must be a duration from 0s to 8760h, such as 168h"
	MinimumAge metav1.Duration `json:"minimumAge,omitzero"`

	// Exclude lists images that are never taken, each by its ID or its name. In a
	// name, * stands for any text.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=128
	Exclude []string `json:"exclude,omitempty"`

	// Canary is the number of nodes that get a new image before the rest. Unset, a
	// new image goes to all nodes at once, within their disruption budgets.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Canary int32 `json:"canary,omitempty"`

	// Soak is how long the canaries must stay Ready before the rest follow. It is a
	// duration such as 30m, of at most 720h.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) <= duration('720h')",message="must be a duration from 0s to 720h, such as 30m"
	Soak metav1.Duration `json:"soak,omitzero"`

	// JoinTimeout is how long a canary may take to join, or stay not Ready, before the
	// rollout halts. It is a duration from 5s to 14m, and 10m if unset.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('5s') && duration(self) <= duration('14m')",message="must be a duration from 5s to 14m, such as 5m"
	JoinTimeout metav1.Duration `json:"joinTimeout,omitzero"`
}
