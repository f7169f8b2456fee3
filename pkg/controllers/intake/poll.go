package intake

import (
	"context"
	"fmt"
	"maps"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/awsclient"
	"github.com/karpenter-tenon/tenon/pkg/model/notice"
)

// deniedSlowdown stretches the interval while the grant is missing, as it is from older copies of the policy.
const deniedSlowdown = 10

func (c *Controller) pollStatus(ctx context.Context) error {
	logger := log.FromContext(ctx).WithValues("controller", "intake.status")
	ctx = log.IntoContext(ctx, logger)
	for {
		pause := c.options.PollInterval
		found, err := c.deps.Status.List(ctx, c.deps.Clock.Now())
		setSourceUp(notice.Poll, err == nil)
		if err == nil {
			err = c.saveStatus(ctx, found)
		} else if awsclient.Classify(err) == awsclient.Denied {
			err = fmt.Errorf("the controller's role needs ec2:DescribeInstanceStatus: %w", err)
			pause *= deniedSlowdown
		}
		if err != nil && ctx.Err() == nil {
			logger.Error(err, "cannot follow status checks and scheduled events")
		}
		if !c.pause(ctx, pause) {
			return nil
		}
	}
}

func (c *Controller) saveStatus(ctx context.Context, found map[string][]notice.Notice) error {
	ids, err := c.instancesWithNotices(ctx)
	if err != nil {
		return err
	}
	for id := range maps.Keys(found) {
		ids.Insert(id)
	}
	var group errgroup.Group
	group.SetLimit(maxHandlers)
	for id := range ids {
		group.Go(func() error { return client.IgnoreNotFound(c.saveStatusOf(ctx, id, found[id])) })
	}
	return group.Wait()
}

func (c *Controller) saveStatusOf(ctx context.Context, instanceID string, notices []notice.Notice) error {
	claim, err := c.claim(ctx, instanceID)
	if err != nil {
		return err
	}
	if claim != nil {
		return c.save(ctx, claim, notice.Poll, notices)
	}
	node, err := c.node(ctx, instanceID)
	if node == nil {
		return err
	}
	if len(notices) > 0 {
		if ours, err := c.covers(ctx, node, instanceID); !ours {
			return err
		}
	} else if !c.options.Unmanaged || !notice.Unmanaged(node) {
		return nil
	}
	return c.save(ctx, node, notice.Poll, notices)
}

// instancesWithNotices returns the instances for which the poll's silence may end an event.
func (c *Controller) instancesWithNotices(ctx context.Context) (sets.Set[string], error) {
	var claims karpv1.NodeClaimList
	if err := c.deps.Cache.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing NodeClaims: %w", err)
	}
	var nodes corev1.NodeList
	if err := c.deps.Cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Nodes: %w", err)
	}
	ids := sets.New[string]()
	for i := range claims.Items {
		if claim := &claims.Items[i]; claim.Annotations[v1.AnnotationNotices] != "" {
			ids.Insert(indexValue(claim.Status.ProviderID)...)
		}
	}
	for i := range nodes.Items {
		if node := &nodes.Items[i]; node.Annotations[v1.AnnotationNotices] != "" {
			ids.Insert(indexValue(node.Spec.ProviderID)...)
		}
	}
	return ids, nil
}
