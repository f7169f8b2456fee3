package offering

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"k8s.io/utils/ptr"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/model/node"
	"github.com/karpenter-tenon/tenon/pkg/model/price"
)

// Policy is what a class's spec.tenon says about offerings. The zero value changes none.
type Policy struct {
	MinFreeIPs          int32         `json:",omitzero"`
	MinSpotDiscount     int32         `json:",omitzero"`
	AvoidInterruptedFor time.Duration `json:",omitzero"`
	Pricing             *v1.Pricing   `json:",omitzero"`
	// Disks are set only if their cost counts.
	Disks *node.Disks `json:",omitzero"`
}

// PolicyOf reads a class's policy, which shares memory with the spec.
func PolicyOf(spec *v1.EC2NodeClassSpec) Policy {
	extras := spec.Extras()
	spot := ptr.Deref(extras.Spot, v1.SpotPolicy{})
	p := Policy{
		MinFreeIPs:          ptr.Deref(extras.Subnets, v1.SubnetPolicy{}).MinFreeIPs,
		MinSpotDiscount:     spot.MinDiscountPercent,
		AvoidInterruptedFor: spot.AvoidInterruptedFor.Duration,
		Pricing:             extras.Pricing,
	}
	if p.Pricing != nil && p.Pricing.IncludeVolumes {
		p.Disks = new(node.DisksOf(spec))
	}
	return p
}

// Key is equal for equal policies.
func (p Policy) Key() string {
	text, _ := json.Marshal(p) // plain data always encodes
	return string(text)
}

func (p Policy) cramped(subnetID string) string {
	return fmt.Sprintf("%s has fewer than the %d free addresses of tenon.subnets.minFreeIPs, counting what young nodes will take", subnetID, p.MinFreeIPs)
}

// spot quotes a pool at the price that the class goes by.
func (b *builder) spot(m *node.Machine, zone string) (price.Quote, bool) {
	if b.Policy.Pricing != nil {
		return b.Prices.SteadySpot(m, zone)
	}
	return b.Prices.Spot(m, zone)
}

// tooDear says why a spot pool does not save enough, or returns "". It goes by the current price, not the steady one.
func (b *builder) tooDear(n *node.Node, z *Zone) string {
	if b.Policy.MinSpotDiscount == 0 {
		return ""
	}
	quote, _ := b.Prices.Spot(n.Machine, z.Name)
	costs := "costs"
	if !b.Prices.KnowsSpot() {
		const bestCase = 0.1 // AWS promises a saving of "up to 90%"
		quote.Hourly, costs = bestCase*quote.Hourly, "costs at least"
	}
	spot := b.discounts.apply(quote.Hourly, n, Spot, z)
	onDemand := b.discounts.apply(b.Prices.OnDemand(n.Machine).Hourly, n, OnDemand, z)
	const rounding = 1e-9
	if 100*(1-spot/onDemand)+rounding >= float64(b.Policy.MinSpotDiscount) {
		return ""
	}
	return fmt.Sprintf("spot %s %.4f and on-demand %.4f, which saves less than the %d%% of tenon.spot.minDiscountPercent", costs, spot, onDemand, b.Policy.MinSpotDiscount)
}

// interrupted reports whether launches avoid a spot pool.
func (b *builder) interrupted(m *node.Machine, zone string) bool {
	until := b.Interruptions.avoid(spotPool{m.Name, zone}, b.Policy.AvoidInterruptedFor)
	if !b.Now.Before(until) {
		return false
	}
	if b.expiry.IsZero() || until.Before(b.expiry) {
		b.expiry = until
	}
	return true
}

// cost is what a node costs an hour, given its instance's list price.
func (b *builder) cost(list float64, n *node.Node, market Market, z *Zone) float64 {
	if b.Policy.Pricing == nil {
		return list
	}
	besides, known := b.besides[n.VolumeGiB]
	if !known {
		besides, _ = strconv.ParseFloat(b.Policy.Pricing.PerNodeHourly, 64) // admission leaves a number or nothing
		if b.Policy.Disks != nil {
			besides += b.Prices.Volumes(b.Policy.Disks.Sized(n.VolumeGiB))
		}
		b.besides[n.VolumeGiB] = besides
	}
	return b.discounts.apply(list, n, market, z) + besides
}
