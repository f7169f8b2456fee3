// Package launcher gives each NodeClaim exactly one instance, although identical claims share a fleet and any
// process may die at any line. The protocol is set out in designs/exactly-once-launch.md.
package launcher

import (
	"context"
	"errors"
	"time"

	"github.com/patrickmn/go-cache"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	core "sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/awsclient"
	"github.com/karpenter-tenon/tenon/pkg/model/launch"
	"github.com/karpenter-tenon/tenon/pkg/providers/availability"
	"github.com/karpenter-tenon/tenon/pkg/providers/cluster"
	"github.com/karpenter-tenon/tenon/pkg/providers/instance"
	"github.com/karpenter-tenon/tenon/pkg/providers/internal/batch"
	"github.com/karpenter-tenon/tenon/pkg/providers/launchtemplate"
	"github.com/karpenter-tenon/tenon/pkg/providers/reservation"
	"github.com/karpenter-tenon/tenon/pkg/providers/subnet"
	"github.com/karpenter-tenon/tenon/pkg/providers/view"
)

// Overlay applies a pool's NodeOverlays to types, and keeps their order.
type Overlay func(pool string, types []*core.InstanceType) ([]*core.InstanceType, error)

// Dependencies are what a launcher works with.
type Dependencies struct {
	Client client.Client
	// Reader reads from the API server rather than from a cache.
	Reader       client.Reader
	Recorder     events.Recorder
	Clock        clock.PassiveClock
	Cluster      *cluster.Provider
	Views        *view.Provider
	Templates    *launchtemplate.Provider
	Instances    *instance.Provider
	Availability *availability.Provider
	Subnets      *subnet.Provider
	Reservations *reservation.Provider
	// Overlay is nil unless the NodeOverlay gate is on.
	Overlay Overlay
}

// Options are the settings that shape a launch.
type Options struct {
	BestEffortMinValues bool
	ReservedCapacity    bool
	DisableDryRun       bool
}

// Launcher launches instances for claims.
type Launcher struct {
	deps Dependencies
	opts Options
	// id tells this process's records from those of other leaders.
	id string

	flights    *batch.Batcher[launch.Signature, ticket, Launched]
	calls      *cache.Cache // token -> call
	recovering singleflight.Group
	setbacks   *cache.Cache // claim UID -> setback
}

// Launched is a claim's instance, and the class as it was launched from.
type Launched struct {
	Instance instance.Instance
	Class    launch.ClassStamp
}

// New returns a launcher.
func New(deps Dependencies, opts Options) *Launcher {
	// The core gives up on a claim five minutes after its creation.
	const remember = 10 * time.Minute
	l := &Launcher{
		deps: deps, opts: opts, id: string(uuid.NewUUID())[:8],
		calls: cache.New(remember, time.Minute), setbacks: cache.New(remember, time.Minute),
	}
	l.flights = batch.New[launch.Signature](batch.Options{
		Name: "create_fleet", Idle: 35 * time.Millisecond, Period: time.Second, Size: 500, Crowd: 5 * time.Second,
	}, l.fly)
	return l
}

// setback is a claim's last failure.
type setback struct {
	err   error
	count int
	until time.Time
}

// Launch returns the claim's instance, launching one only if it is certain that there is none. It may be called
// any number of times for a claim, though not concurrently in one process. The error is a *launch.NoOfferingError
// when the claim should be given up.
func (l *Launcher) Launch(ctx context.Context, claim *karpv1.NodeClaim, class *v1.EC2NodeClass) (Launched, error) {
	// Writing a record wakes the core at once, whatever its backoff, so a failing launch has to pace itself.
	var last setback
	if known, ok := l.setbacks.Get(string(claim.UID)); ok {
		if last = known.(setback); l.deps.Clock.Now().Before(last.until) {
			return Launched{}, last.err
		}
	}
	launched, err := l.launch(awsclient.Urgent(ctx), ticket{claim: claim, class: class})
	if err == nil {
		l.setbacks.Delete(string(claim.UID))
	} else {
		pause := 500 * time.Millisecond << min(last.count, 4)
		l.setbacks.SetDefault(string(claim.UID), setback{err, last.count + 1, l.deps.Clock.Now().Add(pause)})
	}
	return launched, err
}

func (l *Launcher) launch(ctx context.Context, t ticket) (launched Launched, err error) {
	// The core's copy of the claim comes from a cache, so the first write may find a newer record on it.
	for range 2 {
		t.version, t.record = t.claim.ResourceVersion, t.claim.Annotations[v1.AnnotationLaunch]
		var found bool
		if launched, found, err = l.adopt(ctx, &t); err == nil && !found {
			launched, err = l.flights.Do(ctx, launch.SignatureOf(t.claim), t)
		}
		moved, ok := errors.AsType[*movedError](err)
		if !ok {
			break
		}
		t.claim = moved.claim
	}
	if err == nil && launched.Instance.Zone == "" {
		launched.Instance, err = l.deps.Instances.Describe(ctx, launched.Instance.ID)
	}
	return launched, err
}
