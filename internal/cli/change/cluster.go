package change

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/karpenter-tenon/tenon/internal/cli/account"
	"github.com/karpenter-tenon/tenon/internal/cli/preview"
	"github.com/karpenter-tenon/tenon/internal/cli/term"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

// Options say what else changes, and how long to look.
type Options struct {
	// Prune deletes the pools, classes and overlays that the files lack.
	Prune bool
	// Upgrade means that the account's Kubernetes version is not the cluster's.
	Upgrade bool
	// Timeout bounds each stage that runs the scheduler.
	Timeout time.Duration
}

// InCluster returns what applying the files to a cluster would do. It changes the annotations of the objects.
func InCluster(
	ctx context.Context, acct *account.Account, objects, files []client.Object, opts Options,
) (*Result, error) {
	restamp(objects, acct.Cluster.CABundle())
	c := &comparison{Result: newResult(), Options: opts, edit: apply(objects, files, opts.Prune), account: acct}
	if opts.Upgrade && !acct.Live {
		c.assumeUpgrade()
	}
	if err := c.build(ctx); err != nil {
		return nil, err
	}
	if c.changed.Len() > 0 {
		c.findStranded(ctx)
	}
	if !opts.Prune {
		c.noteAbsent()
	}
	if err := c.compare(ctx, c.changed.Len() > 0 || opts.Upgrade); err != nil {
		return nil, err
	}
	for _, workload := range c.leftPending {
		c.strand(workload)
	}
	return c.Result, nil
}

// assumeUpgrade gives other images to the classes that have an alias, as any other version of Kubernetes does.
func (c *comparison) assumeUpgrade() {
	for i, o := range c.after {
		class, ok := o.(*v1.EC2NodeClass)
		if !ok {
			continue
		}
		alias, aliased := class.Spec.Alias()
		if !aliased {
			continue
		}
		upgraded, name := class.DeepCopy(), nameOf(class)
		if err := c.account.AssumeImages(upgraded); err != nil {
			c.Addf(Broken, name, "%s has no images: %v", name, err)
			continue
		}
		c.after[i] = upgraded
		if alias.Version != "latest" {
			c.Addf(Unchecked, name, "Only --live can tell whether %s of %s exists for Kubernetes %s.",
				alias, name, c.account.Cluster.Version())
		}
	}
}

// findStranded finds the workloads that would lose their last pool, among those that Karpenter provides for. It looks
// at every pod, since those of a StatefulSet are each bound to the zone of their own volume.
func (c *comparison) findStranded(ctx context.Context) {
	poolOf := map[string]string{}
	for _, claim := range preview.Only[*karpv1.NodeClaim](c.before) {
		poolOf[claim.Status.NodeName] = claim.Labels[karpv1.NodePoolLabelKey]
	}
	poolOf[""] = "" // pending pods are Karpenter's too

	// A static pool that changes may be meant to take pods in. Whether it has the room shows as the cluster settles.
	edited := lo.FilterMap(c.changedWorld.Pools, func(pool *karpv1.NodePool, _ int) (string, bool) {
		return pool.Name, c.changed.Has(nameOf(pool))
	})
	// Each answer is a pass over the catalog for each pool, and most pods ask for the same as others.
	answers, stranded := map[[2]string]*preview.Obstacle{}, map[string]preview.Unschedulable{}
	for _, pod := range preview.Only[*corev1.Pod](c.before) {
		home, ours := poolOf[pod.Spec.NodeName]
		if !ours || !podutils.IsReschedulable(pod) {
			continue
		}
		question := [2]string{home, c.world.Needs(ctx, pod)}
		obstacle, known := answers[question]
		if !known {
			obstacle = c.changedWorld.NoPoolFor(ctx, pod, append(slices.Clip(edited), home))
			if obstacle != nil && c.world.NoPoolFor(ctx, pod, []string{home}) != nil {
				obstacle = nil // it has none now either
			}
			answers[question] = obstacle
		}
		if name := preview.Workload(pod); obstacle != nil {
			stranded[name] = preview.Unschedulable{
				Workload: name, Pods: append(stranded[name].Pods, pod.Name), Obstacle: *obstacle,
			}
		}
	}
	for _, name := range sets.List(sets.KeySet(stranded)) {
		c.strand(stranded[name])
	}
}

// noteAbsent is for a pool that was renamed, or dropped from the files, and that a GitOps tool would delete.
func (c *comparison) noteAbsent() {
	if !slices.ContainsFunc(sets.List(c.named),
		func(name string) bool { return strings.HasPrefix(name, poolName("")) }) {
		return
	}
	var (
		names []string
		nodes int
	)
	for _, pool := range c.world.Pools {
		if c.absent.Has(nameOf(pool)) {
			names, nodes = append(names, pool.Name), nodes+c.world.Size(pool)
		}
	}
	if len(names) > 0 {
		c.Addf(Note, "", "NodePools that are not in the files stay: %s. Pruning would remove those, with %s: "+
			"see --prune.", strings.Join(names, ", "), term.Count(nodes, "node"))
	}
}
