package launcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/pkg/awsclient"
	"github.com/karpenter-tenon/tenon/pkg/model/launch"
	"github.com/karpenter-tenon/tenon/pkg/providers/instance"
)

// searchFor is how long to look for the instances of a request that cannot be replayed. It outlasts flightTimeout,
// so that a paused leader cannot send the request after we have stopped looking. An instance that shows up later
// still is collected as an orphan.
const searchFor = 75 * time.Second

// adopt finds the instance that the claim's record stands for. If it returns neither an instance nor an error,
// the claim has none and may take a new token.
func (l *Launcher) adopt(ctx context.Context, t *ticket) (launched Launched, found bool, err error) {
	record, err := launch.RecordOf(t.claim)
	// The core asks again about a launched claim if an old leader has written stale conditions over the new one's.
	if id, ok := instance.ParseProviderID(t.claim.Status.ProviderID); ok {
		launched = Launched{Instance: instance.Instance{ID: id}, Class: launch.StampOf(t.class)}
		if record != nil {
			launched.Class = record.Class
		}
		return launched, true, nil
	}
	if record == nil {
		return Launched{}, false, err
	}
	ctx, cancel := context.WithTimeout(ctx, flightTimeout)
	defer cancel()

	ours := record.Writer == l.id
	if !ours {
		record.Writer = l.id
		// What this process sent is no longer the whole story.
		if l.callOf(record.Token).state == unsent {
			l.calls.Delete(record.Token)
		}
		if err := l.write(ctx, t, *record); err != nil {
			return Launched{}, false, err
		}
	}
	if _, err, _ := l.recovering.Do(record.Token, func() (any, error) { return nil, l.resolve(ctx, *t, record) }); err != nil {
		return Launched{}, false, err
	}
	c := l.callOf(record.Token)
	if record.Slot >= len(c.instances) {
		return Launched{}, false, nil
	}
	launched = Launched{Instance: c.instances[record.Slot], Class: ptr.Deref(c.replanned, record.Class)}
	taken, err := l.takenByAnother(ctx, launched.Instance.ProviderID(), t.claim)
	return launched, err == nil && !taken, err
}

// resolve brings a token to the state settled or unsent, or returns why it cannot yet.
func (l *Launcher) resolve(ctx context.Context, t ticket, record *launch.Record) error {
	c := l.callOf(record.Token)
	if c.state == settled || c.state == unsent {
		return nil
	}
	searchOver := c.state == closed && l.deps.Clock.Since(c.closedAt) >= searchFor
	found, searchErr := l.deps.Instances.ByToken(ctx, record.Token)
	// Slots count through all of a fleet's instances, so seeing only some of them is no use.
	if searchErr == nil && (len(found) >= record.Count || searchOver) {
		l.settle(record.Token, found)
		return nil
	}
	if c.state == closed {
		return errors.Join(fmt.Errorf("%w: looking for its instances", ErrInDoubt), searchErr)
	}
	return l.replay(ctx, t, record, c)
}

// replay sends the token again. EC2 then repeats its first reply, or launches now, or proves that the first
// request arrived; in no case can that request launch anything afterwards.
func (l *Launcher) replay(ctx context.Context, t ticket, record *launch.Record, c call) error {
	fleet := c.fleet
	if c.state == unknown {
		var err error
		if fleet, err = l.prepare(ctx, t); err != nil {
			if _, hopeless := errors.AsType[*launch.NoOfferingError](err); hopeless {
				l.close(record.Token)
				return fmt.Errorf("%w: looking for its instances", ErrInDoubt)
			}
			return err
		}
		fleet.Token = record.Token
		if fleet.Count, err = l.slotsHeld(ctx, record.Token); err != nil {
			return err
		}
	}
	reply, err := l.send(ctx, fleet, true)
	// The request did arrive, so it had the full count, and claims have left it since. Asking again launches nothing.
	if awsclient.Classify(err) == awsclient.TokenUsed && fleet.Count != record.Count {
		fleet.Count = record.Count
		reply, err = l.send(ctx, fleet, true)
	}
	if err != nil {
		return err
	}
	if c.state == unknown {
		l.calls.SetDefault(record.Token, call{state: settled, instances: reply.Instances, replanned: new(launch.StampOf(t.class))})
	}
	_, _ = l.learn(fleet, reply, t.class, false) // a claim left without an instance joins a new flight
	return nil
}

// slotsHeld counts a token's slots up to the first that no claim holds. That is the original count, unless the
// writer died half-way and sent nothing; then the full count would launch instances for nobody.
func (l *Launcher) slotsHeld(ctx context.Context, token string) (int, error) {
	var claims karpv1.NodeClaimList
	if err := l.deps.Reader.List(ctx, &claims); err != nil {
		return 0, fmt.Errorf("listing claims: %w", err)
	}
	held := map[int]bool{}
	for i := range claims.Items {
		if record, _ := launch.RecordOf(&claims.Items[i]); record != nil && record.Token == token {
			held[record.Slot] = true
		}
	}
	count := 1
	for held[count] {
		count++
	}
	return count, nil
}

// takenByAnother is the last guard, for when two leaders saw different parts of one fleet.
func (l *Launcher) takenByAnother(ctx context.Context, providerID string, claim *karpv1.NodeClaim) (bool, error) {
	var holders karpv1.NodeClaimList
	if err := l.deps.Client.List(ctx, &holders, client.MatchingFields{"status.providerID": providerID}); err != nil {
		return false, fmt.Errorf("listing claims: %w", err)
	}
	for i := range holders.Items {
		if holders.Items[i].UID != claim.UID {
			return true, nil
		}
	}
	return false, nil
}
