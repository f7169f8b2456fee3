package history

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/planner/move"
	"github.com/karpenter-tenon/tenon/pkg/model/notice"
)

// evidence is what is known of a node at the moment when its NodeClaim is deleted.
type evidence struct {
	claim *karpv1.NodeClaim
	// node is empty, and pool is nil, if there is none.
	node corev1.Node
	pool *karpv1.NodePool
	// drift says how the node differs from its class, if it does.
	drift string
	// instanceEnd is EC2's word on an instance that has ended already.
	instanceEnd string
}

// coreDrifts explains the reasons for drift that the core gives without a message.
var coreDrifts = map[string]string{
	"NodePoolDrifted":      "its NodePool's template was edited",
	"RequirementsDrifted":  "it no longer meets its NodePool's requirements",
	"InstanceTypeNotFound": "its instance type is no longer on offer",
}

// cause says why a NodeClaim was deleted. Nothing records who deletes one, so this goes by the traces that each
// controller leaves, from the surest to the least sure.
func (e evidence) cause() (reason, detail string) {
	conditions := e.claim.StatusConditions(status.WithObservedOnly())
	age := e.claim.DeletionTimestamp.Sub(e.claim.CreationTimestamp.Time)
	expiry, reboot := e.claim.Spec.ExpireAfter.Duration, conditions.Get(karpv1.ConditionTypeRebooting)
	if disruption := conditions.Get(karpv1.ConditionTypeDisruptionReason); disruption.IsTrue() {
		return disruption.Reason, e.disruption(karpv1.DisruptionReason(disruption.Reason))
	}
	if record, found := e.firstNotice(); found {
		return record.Kind.Reason(), record.String()
	}
	switch {
	case e.instanceEnd != "":
		return "InstanceEnded", "the instance ended first: " + e.instanceEnd
	case expiry != nil && age >= *expiry:
		return "Expired", fmt.Sprintf("it reached its expireAfter of %s", expiry)
	case reboot.IsFalse() && reboot.Reason != karpv1.RebootReasonSucceeded:
		return "RebootFailed", reboot.Reason + ": " + reboot.Message
	case e.pool == nil:
		return "NodePoolDeleted", "its NodePool was deleted"
	case !conditions.Get(karpv1.ConditionTypeRegistered).IsTrue():
		return "NeverJoined", fmt.Sprintf("it was deleted after %s, and had not joined the cluster", age)
	case e.pool.Spec.Replicas != nil:
		return "Deleted", fmt.Sprintf("it was removed from a static NodePool of %d replicas", *e.pool.Spec.Replicas)
	case e.faults() != "":
		return "Deleted", "its NodeClaim or Node was deleted while it had " + e.faults()
	default:
		return "Deleted", "its NodeClaim or Node was deleted, by a person or by a controller that left no reason"
	}
}

func (e evidence) disruption(reason karpv1.DisruptionReason) string {
	switch reason {
	case karpv1.DisruptionReasonDrifted:
		drifted := e.claim.StatusConditions(status.WithObservedOnly()).Get(karpv1.ConditionTypeDrifted)
		if drifted == nil {
			return cmp.Or(e.drift, "it had drifted from its NodePool or class")
		}
		return drifted.Reason + ": " + cmp.Or(coreDrifts[drifted.Reason], e.drift, "it differed from its class")
	case karpv1.DisruptionReasonUnhealthy:
		return "it was repaired for " + cmp.Or(e.faults(), "a condition that has since cleared")
	case karpv1.DisruptionReasonEmpty:
		return "it ran no pods but those of DaemonSets"
	case karpv1.DisruptionReasonUnderutilized:
		if record, found := move.RecordOf(e.claim); found && record.Leaves {
			return "it was repacked: " + record.String()
		}
		return "consolidation found a cheaper place for its pods"
	default:
		return "it was disrupted within its NodePool's budget"
	}
}

// firstNotice passes over a rebalance recommendation or maintenance event if a graver notice followed it.
func (e evidence) firstNotice() (first notice.Record, found bool) {
	for _, record := range notice.Read(e.claim.Annotations) {
		if record.Active() && (!found || first.Kind.Has(notice.Advisory)) {
			first, found = record, true
		}
	}
	return first, found
}

// faults lists the Node's readiness conditions that are not true.
func (e evidence) faults() string {
	var faults []string
	for _, c := range e.node.Status.Conditions {
		if strings.HasSuffix(string(c.Type), "Ready") && c.Status != corev1.ConditionTrue {
			faults = append(faults, fmt.Sprintf("%s=%s (%s) since %s",
				c.Type, c.Status, c.Reason, c.LastTransitionTime.UTC().Format(time.RFC3339)))
		}
	}
	return strings.Join(faults, ", ")
}
