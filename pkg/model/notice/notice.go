// Package notice turns what AWS announces about an instance into one kind of value, whichever way it arrived, and
// decides what to do about it.
//
// A [Notice] is one announcement from one source. A [Ledger] merges the notices about an instance into one [Record]
// per event, and is kept in an annotation. [Respond] and [Replacement] read the ledger, never a message.
package notice

import (
	"fmt"
	"strings"
	"time"
)

// Kind says what will happen to an instance. The values are also metric labels.
type Kind string

// The kinds of notice.
const (
	Spot           Kind = "spot_interrupted"
	Rebalance      Kind = "rebalance_recommendation"
	Maintenance    Kind = "scheduled_change"
	Stopped        Kind = "instance_stopped"
	Terminated     Kind = "instance_terminated"
	Reservation    Kind = "capacity_reservation_interrupted"
	InstanceStatus Kind = "instance_status"
	SystemStatus   Kind = "system_status"
	// ScaleIn is Auto Scaling terminating an instance or returning it to a warm pool.
	ScaleIn Kind = "lifecycle_scale_in"
	// Launch is Auto Scaling waiting for a new instance to be declared ready.
	Launch Kind = "lifecycle_launch"
)

// Source is the way a notice arrived.
type Source string

// The sources. The poll and the agent list everything that is pending, so their silence ends an event; the queue's
// does not.
const (
	Queue Source = "queue"
	Poll  Source = "poll"
	Agent Source = "agent"
)

// WarmPool is the Detail of a lifecycle notice from the queue whose instance is heading for a warm pool.
const WarmPool = "WarmPool"

// Notice is one announcement about one instance.
type Notice struct {
	Kind       Kind
	InstanceID string
	// EventID is EC2's name for a maintenance event, and HealthID a digest of AWS Health's name for the same.
	EventID, HealthID string
	// Detail is AWS's own word for what happens, such as hibernate or system-reboot.
	Detail string
	// Issued is when AWS made the announcement and Due when it will act. Either is zero if unknown.
	Issued, Due time.Time
	// Over marks a maintenance event that was cancelled or completed.
	Over bool
	// Hook is the lifecycle action that waits for an answer, if there is one.
	Hook *Hook
}

// Hook is a pending lifecycle action of an Auto Scaling group.
type Hook struct {
	Group string `json:"group"`
	Name  string `json:"name"`
	// Token is empty for an action that was looked up rather than delivered.
	Token string `json:"token,omitempty"`
	Done  bool   `json:"done,omitempty"`
}

var kinds = map[Kind]struct{ reason, summary, taint string }{
	Spot:           {"SpotInterrupted", "EC2 is reclaiming the spot instance", "spot-itn"},
	Rebalance:      {"SpotRebalanceRecommendation", "The spot instance is at raised risk of interruption", "rebalance-recommendation"},
	Maintenance:    {"InstanceUnhealthy", "Maintenance is scheduled for the instance", "scheduled-maintenance"},
	Stopped:        {"InstanceStopping", "The instance is stopping", ""},
	Terminated:     {"InstanceTerminating", "The instance is terminating", ""},
	Reservation:    {"CapacityReservationInstanceInterrupted", "EC2 is reclaiming the instance's capacity reservation", "spot-itn"},
	InstanceStatus: {"InstanceUnhealthy", "The instance status check is failing", ""},
	SystemStatus:   {"InstanceUnhealthy", "The system status check is failing", ""},
	ScaleIn:        {"ASGLifecycle", "Auto Scaling is taking the instance out of service", "asg-lifecycle-termination"},
	Launch:         {"ASGLaunchLifecycle", "Auto Scaling is waiting for the node to be Ready", ""},
}

// TaintPrefix starts the keys of the taints that aws-node-termination-handler sets, which workloads already know.
const TaintPrefix = "aws-node-termination-handler/"

// Reason is the reason of the Kubernetes event for this kind.
func (k Kind) Reason() string { return kinds[k].reason }

// Taint is the key of the taint that marks a node without a NodeClaim, or "" if this kind has none.
func (k Kind) Taint() string {
	if suffix := kinds[k].taint; suffix != "" {
		return TaintPrefix + suffix
	}
	return ""
}

// Lifecycle reports whether the kind comes from Auto Scaling, to which no NodeClaim's instance belongs.
func (k Kind) Lifecycle() bool { return k == ScaleIn || k == Launch }

// String describes the record in a sentence.
func (r Record) String() string {
	var b strings.Builder
	b.WriteString(kinds[r.Kind].summary)
	if r.Detail != "" {
		fmt.Fprintf(&b, " (%s)", r.Detail)
	}
	if !r.Due.IsZero() {
		fmt.Fprintf(&b, ", due at %s", r.Due.UTC().Format(time.RFC3339))
	}
	return b.String()
}
