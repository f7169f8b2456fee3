package interruption

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/karpenter-tenon/tenon/pkg/model/notice"
)

// deleteTolerantPods keeps a deadline's promise to the pods that tolerate the core's taint, which its drain passes
// over. DaemonSets stay, since volumes need them to unmount. It returns the wait until the next pod is due.
func (c *Controller) deleteTolerantPods(ctx context.Context, claim *karpv1.NodeClaim) (wait time.Duration, err error) {
	var pods corev1.PodList
	if err := c.deps.Cache.List(ctx, &pods, client.MatchingFields{"spec.nodeName": claim.Status.NodeName}); err != nil {
		return 0, fmt.Errorf("listing pods: %w", err)
	}
	wait = review
	for i := range pods.Items {
		pod := &pods.Items[i]
		if !podutils.ToleratesDisruptedNoScheduleTaint(pod) || !podutils.IsActive(pod) || podutils.IsOwnedByDaemonSet(pod) || podutils.IsOwnedByNode(pod) {
			continue
		}
		grace := time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second
		due := notice.Deadline(claim).Add(-grace)
		if left := due.Sub(c.deps.Clock.Now()); left > 0 {
			wait = min(wait, left)
			continue
		}
		// A replacement may land on the same node, and deleting that too would have no end.
		if pod.CreationTimestamp.Before(claim.DeletionTimestamp) || pod.CreationTimestamp.Time.Before(due.Truncate(time.Second)) {
			err := c.deps.Writer.Delete(ctx, pod, client.Preconditions{UID: &pod.UID})
			if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
				return 0, fmt.Errorf("deleting pod %s/%s: %w", pod.Namespace, pod.Name, err)
			}
		}
	}
	return wait, nil
}
