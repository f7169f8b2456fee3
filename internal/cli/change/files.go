package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/cli/account"
	"github.com/karpenter-tenon/tenon/internal/cli/preview"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

// Files are a set of manifests, with their workloads expanded into pods.
type Files struct {
	Pods   []*corev1.Pod
	Others []client.Object
}

// planned is the cluster that some files would give.
type planned struct {
	*preview.World
	plan *preview.Plan
}

func (f Files) planIn(ctx context.Context, acct *account.Account, timeout time.Duration) (p planned, err error) {
	if p.World, err = preview.New(ctx, acct, f.Others); err != nil {
		return p, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if p.plan, err = p.Plan(ctx, f.Pods); errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the scheduler did not finish in %s; raise --timeout", timeout)
	}
	return p, err
}

// BetweenFiles returns what going from one set of files to another would do to the cluster that the first would give.
func BetweenFiles(ctx context.Context, acct *account.Account, from, to Files, timeout time.Duration) (*Result, error) {
	old, err := from.planIn(ctx, acct, timeout)
	if err != nil {
		return nil, err
	}
	c := &comparison{Result: newResult(), Options: Options{Prune: true, Timeout: timeout}, account: acct}
	if c.edit, err = imagine(ctx, old, from, to); err != nil {
		return nil, err
	}
	if err := c.build(ctx); err != nil {
		return nil, err
	}
	c.world.Inherit(old.World)
	c.changedWorld.Inherit(old.World)
	differ := c.changed.Len() > 0 || !equality.Semantic.DeepEqual(from.Pods, to.Pods) ||
		!equality.Semantic.DeepEqual(from.surroundings(), to.surroundings())
	if err := c.compare(ctx, differ); err != nil {
		return nil, err
	}

	next := old
	if differ {
		if next, err = to.planIn(ctx, acct, timeout); err != nil {
			return nil, err
		}
	}
	for _, stuck := range next.plan.Unschedulable {
		if noWorse(stuck, old.plan.Unschedulable) {
			c.Addf(Note, "", "%s fits nowhere before or after: %s.", stuck.Workload, stuck.Reason)
		} else {
			c.strand(stuck)
		}
	}
	// The cost is that of `tenon plan` for each set, since the first one's nodes are no more than a plan themselves.
	// But a plan has no nodes for pods that lose their pool, which would look like a saving while their nodes stay.
	if len(c.Unschedulable) == 0 {
		c.Cost = newCost(old.Bill(), old.Bill(), next.Bill())
	}
	repriced := slices.ContainsFunc(c.changed.UnsortedList(), func(name string) bool {
		return !strings.HasPrefix(name, v1.Kind)
	})
	if repriced && len(from.Pods)+len(to.Pods) == 0 {
		c.Addf(Unchecked, "", "The files have no workloads, so the cost is that of static pools alone, and neither "+
			"consolidation nor pods that would lose their pool can be seen. Add workloads, or compare with a cluster.")
	}
	return c.Result, nil
}

// surroundings returns the objects that are not Karpenter's, such as DaemonSets and StorageClasses, by type and name.
func (f Files) surroundings() map[string]client.Object {
	others := lo.Filter(f.Others, func(o client.Object, _ int) bool { return nameOf(o) == "" })
	return lo.KeyBy(others, func(o client.Object) string { return fmt.Sprintf("%T %s", o, client.ObjectKeyFromObject(o)) })
}

// imagine returns the planned cluster as objects, and the same with the second set of files applied.
func imagine(ctx context.Context, old planned, from, to Files) (edit, error) {
	nextPools := lo.KeyBy(preview.Only[*karpv1.NodePool](to.Others), (*karpv1.NodePool).GetName)
	for _, pool := range old.Pools {
		if err := old.AddExample(ctx, pool, cmp.Or(nextPools[pool.Name], pool)); err != nil {
			return edit{}, err
		}
	}
	machines, running, err := old.Fleet(ctx)
	if err != nil {
		return edit{}, err
	}
	configured, surroundings := lo.FilterReject(from.Others, func(o client.Object, _ int) bool {
		return nameOf(o) != ""
	})
	for i, o := range configured {
		if _, ok := o.(*v1.EC2NodeClass); ok {
			configured[i] = old.Classes[o.GetName()]
		}
	}
	e := apply(configured, to.Others, true)
	for _, class := range preview.Only[*v1.EC2NodeClass](e.after) {
		if e.changed.Has(nameOf(class)) && !old.Account.Live {
			class.Status = v1.EC2NodeClassStatus{} // the placeholders follow from the spec
		}
	}
	e.before = slices.Concat(e.before, machines, surroundings, placed(from.Pods, running))
	e.after = slices.Concat(e.after, machines, placed(to.Pods, running),
		lo.Filter(to.Others, func(o client.Object, _ int) bool { return nameOf(o) == "" }))
	return e, nil
}

// placed puts each pod on the node of the running one that it is equal to. The others are pending.
func placed(pods, running []*corev1.Pod) []client.Object {
	byName := lo.KeyBy(running, func(pod *corev1.Pod) client.ObjectKey { return client.ObjectKeyFromObject(pod) })
	return lo.Map(pods, func(pod *corev1.Pod, _ int) client.Object {
		if was := byName[client.ObjectKeyFromObject(pod)]; was != nil {
			bound := *pod
			bound.Spec.NodeName = was.Spec.NodeName
			if equality.Semantic.DeepEqual(bound.Spec, was.Spec) {
				return &bound
			}
		}
		return pod
	})
}
