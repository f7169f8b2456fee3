package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/awsclient"
	"github.com/karpenter-tenon/tenon/pkg/model/family"
	"github.com/karpenter-tenon/tenon/pkg/model/launch"
	"github.com/karpenter-tenon/tenon/pkg/model/offering"
	"github.com/karpenter-tenon/tenon/pkg/providers/cluster"
	"github.com/karpenter-tenon/tenon/pkg/providers/instance"
)

// Validate rehearses a launch from a class whose status is resolved, with the code that makes real ones. A
// *v1.Problem is a verdict on the class; any other error is no verdict.
func (l *Launcher) Validate(ctx context.Context, class *v1.EC2NodeClass) (err error) {
	req := launch.Request{Claim: &karpv1.NodeClaim{}, Class: class, Reservations: l.opts.ReservedCapacity}
	if req.Cluster, err = l.deps.Cluster.Facts(ctx, family.Of(&class.Spec)); err != nil {
		if passes(err) && !errors.Is(err, cluster.ErrNoServiceCIDR) {
			return err
		}
		return v1.Problemf("ClusterCIDRResolutionFailed", "%s nodes need the service CIDR of cluster %q (--cluster-cidr gives it without EKS): %s", class.Spec.Family(), req.Cluster.Name, awsclient.Summary(err))
	}
	if req.View, err = l.deps.Views.ForDraft(class); err != nil {
		return err
	}
	pools, err := l.poolsOf(ctx, class)
	if err != nil {
		return err
	}
	req.Claim.Labels = probeLabels(class, pools)
	types, err := probeTypes(pools, req.View)
	if err != nil {
		return err
	}
	// A policy may forbid a type or a subnet, so one of each that passes is enough.
	var first error
	for _, t := range types {
		plan, err := launch.Probe(req, t)
		if err != nil {
			return err
		}
		userDataBytes.WithLabelValues(class.Name).Set(float64(len(plan.Groups[0].Template.UserData)))
		if l.opts.DisableDryRun {
			return nil
		}
		err = l.rehearse(ctx, class, plan)
		if _, verdict := errors.AsType[*v1.Problem](err); !verdict {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// DeleteForClass removes what launches have left behind for a class that is being deleted.
func (l *Launcher) DeleteForClass(ctx context.Context, name string) error {
	userDataBytes.DeleteLabelValues(name)
	return l.deps.Templates.DeleteForClass(ctx, name)
}

func (l *Launcher) rehearse(ctx context.Context, class *v1.EC2NodeClass, plan *launch.Plan) (err error) {
	fleet := instance.Fleet{Plan: plan, Token: "dry-run", Count: 1}
	if fleet.Templates, err = l.deps.Templates.Renew(ctx, plan); err != nil {
		return l.judge(class, "CreateLaunchTemplate", err)
	}
	group := &plan.Groups[0]
	for _, override := range slices.Clone(group.Overrides) {
		group.Overrides = []launch.Override{override}
		action := "CreateFleet"
		if err = l.deps.Instances.DryRunFleet(ctx, fleet); err == nil {
			action, err = "RunInstances", l.deps.Instances.DryRunInstance(ctx, fleet)
		}
		err = l.judge(class, action, err)
		if _, verdict := errors.AsType[*v1.Problem](err); !verdict {
			return err
		}
	}
	return err
}

// judge turns a dry run's error into a verdict, no verdict, or a pass with a warning.
func (l *Launcher) judge(class *v1.EC2NodeClass, action string, err error) error {
	switch kind := awsclient.Classify(err); {
	case kind == awsclient.None:
		return nil
	case kind == awsclient.Denied:
		return v1.Problemf(action+"AuthCheckFailed", "the controller may not call ec2:%s for this class: %s", action, awsclient.Summary(err))
	case kind == awsclient.NoProfile && class.Spec.InstanceProfile != "":
		return v1.Problemf("InstanceProfileNotFound", "EC2 does not know instance profile %q", class.Spec.InstanceProfile)
	case passes(err), kind == awsclient.NoTemplate, kind == awsclient.NoProfile:
		return fmt.Errorf("rehearsing %s: %w", action, err)
	}
	l.deps.Recorder.Publish(events.Event{
		InvolvedObject: class, Type: corev1.EventTypeWarning, Reason: "DryRunInconclusive", DedupeValues: []string{string(class.UID), action},
		Message: fmt.Sprintf("A dry run of %s neither passed nor was denied, so launches may fail: %s", action, awsclient.Summary(err)),
	})
	return nil
}

func passes(err error) bool {
	kind := awsclient.Classify(err)
	return kind == awsclient.Transient || kind == awsclient.Throttled
}

// poolsOf returns the pools that use a class, by name.
func (l *Launcher) poolsOf(ctx context.Context, class *v1.EC2NodeClass) ([]karpv1.NodePool, error) {
	var pools karpv1.NodePoolList
	if err := l.deps.Client.List(ctx, &pools); err != nil {
		return nil, fmt.Errorf("listing pools: %w", err)
	}
	slices.SortFunc(pools.Items, func(a, b karpv1.NodePool) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(pools.Items, func(pool karpv1.NodePool) bool {
		ref := pool.Spec.Template.Spec.NodeClassRef
		return !v1.Refers(ref) || ref.Name != class.Name
	}), nil
}

// probeLabels gives a value to each label that makes a tag, since a policy may deny a launch without that tag.
func probeLabels(class *v1.EC2NodeClass, pools []karpv1.NodePool) map[string]string {
	labels := map[string]string{}
	for _, label := range class.Spec.Extras().TagsFromLabels {
		labels[string(label)] = "dry-run"
		for i := range pools {
			if value, ok := pools[i].Spec.Template.Labels[string(label)]; ok {
				labels[string(label)] = value
				break
			}
		}
	}
	return labels
}

// probeTypes returns a few types to rehearse with: the cheapest of each pool that uses the class, then common ones.
func probeTypes(pools []karpv1.NodePool, view *offering.View) ([]*offering.Type, error) {
	usable := lo.Filter(view.Types, func(t *offering.Type, _ int) bool {
		return t.Node.Unsuitable == "" && t.Requirements.Get(corev1.LabelTopologyZone).Len() > 0 && t.Node.Machine.OnDemand &&
			(view.Placement.ID == "" || t.Node.Machine.SupportsPlacement(view.Placement.Strategy))
	})
	// Some types are sold only in capacity blocks, and there is no launch to rehearse outside one.
	if len(usable) == 0 && slices.ContainsFunc(view.Types, reservable) {
		return nil, nil
	}
	if len(usable) == 0 {
		example := cmp.Or(view.Lookup("m5.large"), view.Types[0])
		return nil, v1.Problemf("NoInstanceTypes", "no instance type can be launched from this class; for example %s: %s", example.Name, example.Offers[0].Excluded)
	}
	slices.SortStableFunc(usable, func(a, b *offering.Type) int { return cmp.Compare(a.Offers[0].Hourly, b.Offers[0].Hourly) })

	var wishes []scheduling.Requirements
	for i := range pools {
		wishes = append(wishes, scheduling.NewNodeSelectorRequirementsWithMinValues(pools[i].Spec.Template.Spec.Requirements...))
	}
	for _, name := range []string{"m5.large", "m6g.large", usable[0].Name} {
		wishes = append(wishes, scheduling.NewLabelRequirements(map[string]string{corev1.LabelInstanceTypeStable: name}))
	}
	types := lo.FilterMap(wishes, func(wish scheduling.Requirements, _ int) (*offering.Type, bool) {
		return lo.Find(usable, func(t *offering.Type) bool { return t.Requirements.Intersects(wish) == nil })
	})
	return lo.Slice(lo.Uniq(types), 0, 3), nil
}

func reservable(t *offering.Type) bool {
	return t.Node.Unsuitable == "" && slices.ContainsFunc(t.Offers, func(o offering.Offer) bool { return o.Market == offering.Reserved })
}
