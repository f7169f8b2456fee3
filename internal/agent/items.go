package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/karpenter-tenon/tenon/pkg/apis/report"
)

// An item is one path of the metadata service and its part of the report.
type item struct {
	path string
	// update takes in the item's body. What it cannot read changes nothing.
	update func(r *report.Report, body []byte) error
	// clear records that the item is absent.
	clear func(r *report.Report)
}

var items = []item{
	{"spot/instance-action", updateSpot, func(r *report.Report) { r.Spot = nil }},
	{"autoscaling/target-lifecycle-state", updateLifecycle, func(r *report.Report) { r.TargetLifecycleState = "" }},
	{"events/recommendations/rebalance", updateRebalance, func(r *report.Report) { r.Rebalance = nil }},
	{"events/maintenance/scheduled", updateMaintenance, func(r *report.Report) { r.Maintenance = nil }},
}

// slippage is how far a time may move later before the report follows it.
const slippage = 10 * time.Minute

// steady chooses between the time already reported and the one just seen. Some
// services compute times from the moment of the request, and following those
// would mean a write per poll and a deadline that never comes.
func steady(reported, seen time.Time) time.Time {
	if seen.Before(reported) || seen.Sub(reported) > slippage {
		return seen
	}
	return reported
}

// commit replaces the report with a changed copy, if that can be published.
func commit(r *report.Report, changed report.Report) error {
	if _, err := changed.Encode(); err != nil {
		return err
	}
	*r = changed
	return nil
}

func updateSpot(r *report.Report, body []byte) error {
	var seen struct {
		Action string    `json:"action"`
		Time   time.Time `json:"time"`
	}
	if err := json.Unmarshal(body, &seen); err != nil {
		return err
	}
	changed := *r
	changed.Spot = &report.Spot{Action: seen.Action, Time: seen.Time.UTC()}
	if r.Spot != nil && r.Spot.Action == seen.Action {
		changed.Spot.Time = steady(r.Spot.Time, changed.Spot.Time)
	}
	return commit(r, changed)
}

func updateRebalance(r *report.Report, body []byte) error {
	var seen struct {
		NoticeTime time.Time `json:"noticeTime"`
	}
	if err := json.Unmarshal(body, &seen); err != nil {
		return err
	}
	changed := *r
	changed.Rebalance = &report.Rebalance{Time: seen.NoticeTime.UTC()}
	if r.Rebalance != nil {
		changed.Rebalance.Time = steady(r.Rebalance.Time, changed.Rebalance.Time)
	}
	return commit(r, changed)
}

// The body is plain text, so only a list can tell a state from noise.
var lifecycleStates = []string{
	"InService", "Standby", "Detached", "Terminated",
	"Warmed:Stopped", "Warmed:Running", "Warmed:Hibernated", "Warmed:Terminated",
}

func updateLifecycle(r *report.Report, body []byte) error {
	if !slices.Contains(lifecycleStates, string(body)) {
		return fmt.Errorf("unknown lifecycle state %.64q", body)
	}
	r.TargetLifecycleState = string(body)
	return nil
}

func updateMaintenance(r *report.Report, body []byte) error {
	var listed []json.RawMessage
	if err := json.Unmarshal(body, &listed); err != nil {
		return err
	}
	if listed == nil {
		return errors.New("null in place of a list of events")
	}
	var events []report.Maintenance
	var unreadable error
	for _, raw := range listed {
		event, err := parseEvent(raw)
		if err != nil {
			unreadable = err
		} else if indexOf(events, event.ID) < 0 {
			events = append(events, event)
		}
	}
	for _, reported := range r.Maintenance {
		if i := indexOf(events, reported.ID); i >= 0 {
			events[i].NotBefore = steady(reported.NotBefore, events[i].NotBefore)
		} else if unreadable != nil {
			events = append(events, reported) // it may be the unreadable one
		}
	}
	slices.SortFunc(events, byUrgency)
	r.Maintenance = events[:min(len(events), report.MaxMaintenance)]
	return unreadable
}

func parseEvent(raw []byte) (report.Maintenance, error) {
	var seen struct {
		ID                     string `json:"EventId"`
		Code, State, NotBefore string
	}
	if err := json.Unmarshal(raw, &seen); err != nil {
		return report.Maintenance{}, err
	}
	notBefore, err := time.Parse("2 Jan 2006 15:04:05 GMT", seen.NotBefore)
	if err != nil {
		return report.Maintenance{}, fmt.Errorf("event %.64q has the unreadable date %.64q", seen.ID, seen.NotBefore)
	}
	event := report.Maintenance{ID: seen.ID, Code: seen.Code, State: seen.State, NotBefore: notBefore}
	return event, event.Validate()
}

func indexOf(events []report.Maintenance, id string) int {
	return slices.IndexFunc(events, func(e report.Maintenance) bool { return e.ID == id })
}

func byUrgency(a, b report.Maintenance) int {
	if aActive, bActive := a.State == report.StateActive, b.State == report.StateActive; aActive != bActive {
		if aActive {
			return -1
		}
		return 1
	}
	return cmp.Or(a.NotBefore.Compare(b.NotBefore), cmp.Compare(a.ID, b.ID))
}
