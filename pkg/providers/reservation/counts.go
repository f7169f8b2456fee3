package reservation

import (
	"maps"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Counts is the room in each reservation at one moment. It never changes.
type Counts struct {
	available map[string]int
}

// Available returns how many more instances fit. It reports false if this process has not resolved the reservation.
func (c *Counts) Available(id string) (int, bool) {
	n, ok := c.available[id]
	return n, ok
}

// Counts returns the current snapshot. The pointer stays the same until a count changes.
func (p *Provider) Counts() *Counts { return p.counts.Load() }

// Launched takes one place in a reservation, until EC2 next reports on it.
func (p *Provider) Launched(id string) {
	p.update(func(available map[string]int) {
		if n, ok := available[id]; ok {
			available[id], p.lowered[id] = max(n-1, 0), p.clock.Now()
		}
	})
}

// Terminated gives one place back.
func (p *Provider) Terminated(id string) {
	p.update(func(available map[string]int) {
		if _, ok := available[id]; ok {
			available[id]++
		}
	})
}

// Exhaust records that a reservation is full, until EC2 next reports on it.
func (p *Provider) Exhaust(id string) {
	p.update(func(available map[string]int) { available[id], p.lowered[id] = 0, p.clock.Now() })
}

// Close keeps launches out of a reservation that its owner is taking back. The places that our own nodes leave there,
// and those that EC2 still reports, are about to go too.
func (p *Provider) Close(id string) {
	p.update(func(map[string]int) { p.closed[id] = p.clock.Now().Add(closeFor) })
}

// count takes EC2's figures, except that they may not undo a launch made while the call was under way.
func (p *Provider) count(found []types.CapacityReservation, asked time.Time) {
	p.update(func(available map[string]int) {
		for _, r := range found {
			id, n := aws.ToString(r.CapacityReservationId), int(aws.ToInt32(r.AvailableInstanceCount))
			if p.lowered[id].After(asked) {
				n = min(n, available[id])
			}
			available[id] = n
		}
	})
}

func (p *Provider) update(change func(available map[string]int)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.counts.Load().available
	after := maps.Clone(before)
	change(after)
	maps.DeleteFunc(p.closed, func(_ string, until time.Time) bool { return !p.clock.Now().Before(until) })
	for id := range p.closed {
		after[id] = 0
	}
	if !maps.Equal(before, after) {
		p.counts.Store(&Counts{available: after})
	}
}
