package steer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/reconciler"
	"github.com/awslabs/operatorpkg/singleton"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/karpenter-tenon/tenon/internal/gate"
)

// longestGated is how long a pod may wait behind its gate for the other pods of its spread. A large drain keeps the
// API server busy for some seconds, and pods that are let go together break each other's spread.
const longestGated = gate.LeftToController * 2 / 3

// Usher steers the pods that replace those which a repack evicts. Their nodes are open already, so the webhook gives
// them a scheduling gate. The usher nominates each to a free place, if there is one, and removes the gate.
type Usher struct {
	client client.Client
	clock  clock.PassiveClock
	// sent has the node, or "", of each pod that was let go and that the cache still shows gated.
	sent map[types.UID]string
}

// NewUsher needs a client that reads from the manager's cache.
func NewUsher(c client.Client, clk clock.PassiveClock) *Usher {
	return &Usher{client: c, clock: clk, sent: map[types.UID]string{}}
}

// Register adds the controller to the manager.
func (u *Usher) Register(_ context.Context, m manager.Manager) error {
	round := func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{{}} }
	gated := predicate.NewPredicateFuncs(func(o client.Object) bool { return gate.Has(o.(*corev1.Pod)) })
	return builder.ControllerManagedBy(m).Named("pod.ungating").
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(round), builder.WithPredicates(gated)).
		Complete(singleton.AsReconciler(u))
}

// Reconcile lets go of the gated pods, but for those that wait for others of their spread to be bound.
func (u *Usher) Reconcile(ctx context.Context) (reconciler.Result, error) {
	unbound, err := podsOn(ctx, u.client, "")
	if err != nil {
		return reconciler.Result{}, err
	}
	// Pods that are under way have been let go, and kube-scheduler has not tried them yet.
	var gated, underWay []*corev1.Pod
	stillGated := sets.New[types.UID]()
	for _, pod := range unbound {
		switch node, sent := u.sent[pod.UID]; {
		case gate.Has(pod) && sent:
			stillGated.Insert(pod.UID)
			pod.Status.NominatedNodeName = node // on the list's own copy
			underWay = append(underWay, pod)
		case gate.Has(pod):
			gated = append(gated, pod)
		case IsSteered(pod) && !podutils.FailedToSchedule(pod):
			underWay = append(underWay, pod)
		}
	}
	maps.DeleteFunc(u.sent, func(pod types.UID, _ string) bool { return !stillGated.Has(pod) })
	if len(gated) == 0 {
		return reconciler.Result{}, nil
	}

	nodes := u.place(ctx, gated, underWay)
	going := lo.Filter(gated, func(pod *corev1.Pod, _ int) bool { return lo.HasKey(nodes, pod.UID) })
	errs := make([]error, len(going))
	workqueue.ParallelizeUntil(ctx, writers, len(going), func(i int) {
		errs[i] = u.letGo(ctx, going[i], nodes[going[i].UID])
	})
	for i, pod := range going {
		if errs[i] == nil {
			u.sent[pod.UID] = nodes[pod.UID]
		}
	}
	if err := errors.Join(errs...); err != nil || len(going) == len(gated) {
		return reconciler.Result{}, err
	}
	return reconciler.Result{RequeueAfter: 50 * time.Millisecond}, nil
}

// letGo removes a pod's gate, having nominated the pod if it has a node.
func (u *Usher) letGo(ctx context.Context, pod *corev1.Pod, node string) error {
	if node != "" && node != pod.Status.NominatedNodeName {
		nominationsTotal.Inc()
		logFailure(ctx, writeNomination(ctx, u.client, pod, pod.Status.NominatedNodeName, node))
	}
	target := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	patch := client.RawPatch(types.StrategicMergePatchType, []byte(gate.RemovalPatch))
	return client.IgnoreNotFound(u.client.Patch(ctx, target, patch))
}

// place returns the pods to let go now, each with its node or with "".
func (u *Usher) place(ctx context.Context, gated, underWay []*corev1.Pod) map[types.UID]string {
	now, kinds := u.clock.Now(), Kinds{}
	wanted := kinds.Places(gated)
	destinations, err := ListDestinations(ctx, u.client, func(d *Destination) bool {
		return !d.Initialized.IsZero() && d.Places.Overlap(wanted)
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "letting pods go unsteered")
	}
	destinations = lo.Filter(destinations, func(d *Destination, _ int) bool {
		return d.Node != nil && !slices.ContainsFunc(d.Node.Spec.Taints, func(t corev1.Taint) bool {
			return t.MatchTaint(&karpv1.DisruptedNoScheduleTaint)
		})
	})
	// The newest plan comes first. An older node may have a place left by a pod that was scaled away.
	slices.SortFunc(destinations, func(a, b *Destination) int { return b.Initialized.Compare(a.Initialized) })

	vacancies := lo.Map(destinations, func(d *Destination, _ int) *vacancy { return newVacancy(d, kinds) })
	for _, v := range vacancies {
		for _, pod := range underWay {
			isPod := func(bound *corev1.Pod) bool { return bound.UID == pod.UID }
			if pod.Status.NominatedNodeName == v.Node.Name && !slices.ContainsFunc(v.Bound, isPod) {
				v.take(pod, kinds.Of(pod))
			}
		}
	}

	nodes := map[types.UID]string{}
	for _, pod := range gated {
		choices := vacancies
		if spreads := requiredSpreads(pod); len(spreads) > 0 && now.Sub(pod.CreationTimestamp.Time) < longestGated {
			// A spread's pods go one at a time, each to the domain that has the fewest, or they would break its skew.
			if slices.ContainsFunc(underWay, spreads[0].counts) {
				continue
			}
			underWay, choices = append(underWay, pod), u.emptiestFirst(ctx, spreads[0], vacancies)
		}
		nodes[pod.UID] = ""
		if !mayNominate(pod) || len(pod.Spec.SchedulingGates) > 1 {
			continue
		}
		if v, found := lo.Find(choices, func(v *vacancy) bool { return v.take(pod, kinds.Of(pod)) }); found {
			nodes[pod.UID] = v.Node.Name
		}
	}
	return nodes
}

// emptiestFirst orders vacancies by how many of a spread's pods their domains have, as far as the cache tells.
func (u *Usher) emptiestFirst(ctx context.Context, s spread, vacancies []*vacancy) []*vacancy {
	var pods corev1.PodList
	_ = u.client.List(ctx, &pods, client.InNamespace(s.namespace), client.MatchingLabelsSelector{Selector: s.selector},
		client.UnsafeDisableDeepCopy)
	counts := map[string]int{}
	for i := range pods.Items {
		var node corev1.Node
		pod := &pods.Items[i]
		if podutils.IsActive(pod) &&
			u.client.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node, client.UnsafeDisableDeepCopy) == nil {
			counts[node.Labels[s.key]]++
		}
	}
	return slices.SortedStableFunc(slices.Values(vacancies), func(a, b *vacancy) int {
		return cmp.Compare(counts[a.Node.Labels[s.key]], counts[b.Node.Labels[s.key]])
	})
}
