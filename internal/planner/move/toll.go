package move

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"
)

// A young pod has just been moved, or has just been added and may soon leave or be joined by more. A better place for
// it is likely to last about as long as it has run. So its eviction bears a toll: an hourly price that a move must save
// on top of its least saving, and that falls as the pod ages.

const (
	// A pod bears the full toll for fullTollIntervals times its pool's interval, up to longestFullToll. After
	// tollEndsAfter times that long it bears none. Half a day is how long a daily load takes to turn.
	fullTollIntervals, longestFullToll, tollEndsAfter = 360, 12 * time.Hour, 6
	// fullToll is a share of what the pool's average pod costs. It is well below all, so that a pool whose load has
	// fallen far is put right at once.
	fullToll = 0.4
	// tollForCore is the share of a node's price above which its toll keeps it from the core's consolidation.
	tollForCore = fullToll / 4
)

// tariff says which pods of a pool bear a toll. With the zero value none does.
type tariff struct {
	// since is when repack was turned on. Older pods bear none, so that a fleet is put right without delay.
	since   time.Time
	fullFor time.Duration
}

// tariffOf leaves a pool to the core, and its first move free, until it has made one.
func (t *Tracker) tariffOf(pool string) tariff {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.pools[pool]
	if state == nil || !state.steerable || state.last.IsZero() {
		return tariff{}
	}
	return tariff{state.since, min(fullTollIntervals*state.Interval, longestFullToll)}
}

// share returns how much of the full toll a pod bears that was created at a time.
func (t tariff) share(created, now time.Time) float64 {
	// Tolls fall in steps, since each change to them starts a search.
	age := max(0, now.Truncate(t.fullFor/8).Sub(created))
	if created.Before(t.since) || age >= tollEndsAfter*t.fullFor {
		return 0
	}
	return float64(t.fullFor) / float64(max(age, t.fullFor))
}

// tolls returns those of the candidates that bear any, by name.
func (t *Tracker) tolls(ctx context.Context, candidates []*disruption.Candidate) (map[string]float64, error) {
	tolls, now := map[string]float64{}, t.Clock.Now()
	for pool, nodes := range lo.GroupBy(candidates, func(c *disruption.Candidate) string { return c.NodePool.Name }) {
		tariff := t.tariffOf(pool)
		if !lo.SomeBy(nodes, func(c *disruption.Candidate) bool {
			return tariff.share(c.NodeClaim.Status.LastPodEventTime.Time, now) > 0
		}) {
			continue
		}
		shares, price, count := map[string]float64{}, 0.0, 0
		for _, c := range nodes {
			var pods corev1.PodList
			onNode := client.MatchingFields{"spec.nodeName": c.Name()}
			if err := t.Client.List(ctx, &pods, onNode, client.UnsafeDisableDeepCopy); err != nil {
				return nil, fmt.Errorf("listing the pods of %s: %w", c.Name(), err)
			}
			for i := range pods.Items {
				if pod := &pods.Items[i]; podutils.IsReschedulable(pod) {
					shares[c.Name()] += tariff.share(pod.CreationTimestamp.Time, now)
					count++
				}
			}
			price += c.Price
		}
		for name, share := range lo.OmitByValues(shares, []float64{0}) {
			const precision = 1e6 // so that the order of the sums does not show as a change
			tolls[name] = math.Round(fullToll*share*price/float64(count)*precision) / precision
		}
	}
	return tolls, nil
}
