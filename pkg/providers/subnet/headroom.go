package subnet

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// youngFor is how long a node takes to boot and start its pods. A later figure from EC2 includes their addresses.
const youngFor = 3 * time.Minute

// Headroom is each subnet's free addresses, less those that young nodes may yet take. It is immutable, so an equal
// pointer means "unchanged". Nil knows of no subnet.
type Headroom struct{ free map[string]int }

// Free returns a subnet's headroom, which can be negative. It reports false for one with no IPv4 figure.
func (h *Headroom) Free(id string) (int, bool) {
	if h == nil {
		return 0, false
	}
	free, ok := h.free[id]
	return free, ok
}

// Young is an instance whose pods may not have their addresses yet.
type Young struct {
	InstanceID, SubnetID string
	Launched             time.Time
	Addresses            int
}

// Ledger keeps the headroom. Unlike FreeAddresses, it does not forget a launch at EC2's next figure.
type Ledger struct {
	current atomic.Pointer[Headroom]

	mu       sync.Mutex
	readings map[string]reading // by subnet
	young    map[string]Young   // by instance
	held     map[string]int     // by subnet, for fleets under way
}

type reading struct {
	free int
	at   time.Time
}

func newLedger() *Ledger {
	return &Ledger{readings: map[string]reading{}, young: map[string]Young{}, held: map[string]int{}}
}

// Headroom returns the latest snapshot. It leaves out fleets under way, which may come to nothing.
func (l *Ledger) Headroom() *Headroom { return l.current.Load() }

// Expect counts instances against their subnets. It passes over those that it knows, and those no longer young.
func (l *Ledger) Expect(instances ...Young) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, y := range instances {
		if _, known := l.young[y.InstanceID]; !known {
			l.young[y.InstanceID] = y
		}
	}
	l.publish()
}

// Hold lets one fleet at a time choose what to take, from the headroom less what other fleets hold. Call release once
// its instances have been given to Expect. Choose must not block.
func (l *Ledger) Hold(choose func(free func(id string) (int, bool)) map[string]int) (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	takes := choose(func(id string) (int, bool) {
		free, ok := l.Headroom().Free(id)
		return free - l.held[id], ok
	})
	for id, n := range takes {
		l.held[id] += n
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for id, n := range takes {
			l.held[id] -= n
		}
	}
}

// read takes in EC2's figures, by subnet.
func (l *Ledger) read(free map[string]int, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, n := range free {
		l.readings[id] = reading{n, at}
	}
	// This also forgets instances in subnets that are never read, or no longer.
	maps.DeleteFunc(l.young, func(_ string, y Young) bool { return at.Sub(y.Launched) > 24*time.Hour })
	l.publish()
}

func (l *Ledger) publish() {
	free := make(map[string]int, len(l.readings))
	for id, r := range l.readings {
		free[id] = r.free
	}
	for id, y := range l.young {
		switch r, known := l.readings[y.SubnetID]; {
		case !known:
		case r.at.Sub(y.Launched) >= youngFor:
			delete(l.young, id)
		default:
			free[y.SubnetID] -= y.Addresses
		}
	}
	if last := l.Headroom(); last == nil || !maps.Equal(last.free, free) {
		l.current.Store(&Headroom{free})
	}
}
