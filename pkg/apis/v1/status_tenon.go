package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaxBlocks is how many blocks a class's status lists.
const MaxBlocks = 20

// TenonStatus is what only Tenon reports.
type TenonStatus struct {
	// Blocks say what launches from this class avoid just now, and why. The widest come first, and at most 20 are listed.
	Blocks []Block `json:"blocks,omitempty"`

	// BlocksOmitted counts the blocks that did not fit in the list.
	BlocksOmitted int32 `json:"blocksOmitted,omitempty"`

	// AMIRollout says which new images are held back, and why.
	AMIRollout *AMIRolloutStatus `json:"amiRollout,omitempty"`
}

// Block keeps launches away from some offerings for a while.
type Block struct {
	// Scope names the offerings, as in "spot m5.large in us-east-1a".
	Scope string `json:"scope"`
	// Cause is what AWS said or did.
	Cause string `json:"cause"`
	// Until is when they will be tried again.
	Until metav1.Time `json:"until"`
}
