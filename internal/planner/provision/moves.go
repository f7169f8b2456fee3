package provision

import (
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/state"

	"github.com/karpenter-tenon/tenon/internal/planner"
	"github.com/karpenter-tenon/tenon/internal/planner/move"
)

// deferringToMoves returns a request's pods, with those that a repack's move has yet to evict left to its plan.
//
// Before the drain, one that has lost its place is left out: it gets no node but the move's, and stays where it is if
// the move fails. One that has a place keeps the room, but is not checked against its spread again. The move's plan
// has done that for all pods, and a pass does not see those that are between their eviction and their new node.
func deferringToMoves(request planner.Request, going state.StateNodes) []*corev1.Pod {
	leaving := map[string]*state.StateNode{}
	for _, node := range going {
		if node.Managed() && move.Replaces(node.NodeClaim) {
			leaving[node.Name()] = node
		}
	}
	return lo.FilterMap(request.Pods, func(pod *corev1.Pod, _ int) (*corev1.Pod, bool) {
		node, placed := leaving[pod.Spec.NodeName], request.Promised[pod.UID] != ""
		if node != nil && placed {
			pod = pod.DeepCopy()
			pod.Spec.TopologySpreadConstraints = nil
		}
		return pod, node == nil || placed || node.Deleted()
	})
}
