// Package report defines what the node agent tells the controller: one
// annotation on the agent's own Node, holding a small JSON document.
//
// It imports only the standard library, so that the agent stays small.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Annotation is the only key the agent writes.
const Annotation = "tenon.sh/agent-report"

// Limits of a report. A report that passes Validate always fits in MaxBytes.
const (
	MaxBytes       = 4096
	MaxMaintenance = 8
	maxWordBytes   = 64
)

// States of a maintenance event. Any but the first means that it is over.
const (
	StateActive   = "active"
	StateCanceled = "canceled"
)

// Report is what the instance metadata service says about one instance.
type Report struct {
	// InstanceID names the instance that was polled. Node names recur, so a
	// reader must compare it with the Node's provider ID.
	InstanceID string     `json:"instanceID"`
	Spot       *Spot      `json:"spot,omitempty"`
	Rebalance  *Rebalance `json:"rebalance,omitempty"`
	// Maintenance lists the scheduled events, active ones first and then by
	// date. An event that has left the list is over.
	Maintenance []Maintenance `json:"maintenance,omitempty"`
	// TargetLifecycleState is where Auto Scaling is taking the instance, such
	// as InService, Terminated or Warmed:Stopped. It is empty outside a group.
	TargetLifecycleState string `json:"targetLifecycleState,omitempty"`
}

// Spot is a spot interruption warning.
type Spot struct {
	// Action is terminate, stop or hibernate.
	Action string `json:"action"`
	// Time is when EC2 takes the instance back.
	Time time.Time `json:"time"`
}

// Rebalance is a rebalance recommendation.
type Rebalance struct {
	// Time is when EC2 made the recommendation.
	Time time.Time `json:"time"`
}

// Maintenance is a scheduled event.
type Maintenance struct {
	ID string `json:"id"`
	// Code says what will happen, such as system-reboot or instance-retirement.
	Code      string    `json:"code"`
	State     string    `json:"state"`
	NotBefore time.Time `json:"notBefore"`
}

// Parse reads an annotation value. It ignores fields it does not know, because
// agents and the controller are upgraded at different moments.
func Parse(value string) (Report, error) {
	if len(value) > MaxBytes {
		return Report{}, fmt.Errorf("agent report has %d bytes, more than the limit of %d", len(value), MaxBytes)
	}
	var r Report
	if err := json.Unmarshal([]byte(value), &r); err != nil {
		return Report{}, fmt.Errorf("decoding agent report: %w", err)
	}
	if err := r.Validate(); err != nil {
		return Report{}, fmt.Errorf("invalid agent report: %w", err)
	}
	return r, nil
}

// Encode returns the annotation value. It refuses what Parse would refuse.
func (r Report) Encode() (string, error) {
	if err := r.Validate(); err != nil {
		return "", fmt.Errorf("invalid agent report: %w", err)
	}
	value, err := json.Marshal(r)
	if err != nil {
		return "", fmt.Errorf("encoding agent report: %w", err)
	}
	return string(value), nil
}

// Validate checks that every part is complete and that every string is a short
// plain word. Words that AWS may add later, such as a new event code, pass.
func (r Report) Validate() error {
	if len(r.Maintenance) > MaxMaintenance {
		return fmt.Errorf("%d maintenance events, more than the limit of %d", len(r.Maintenance), MaxMaintenance)
	}
	errs := []error{checkWord("instance ID", r.InstanceID)}
	if r.InstanceID != "" && !strings.HasPrefix(r.InstanceID, "i-") {
		errs = append(errs, fmt.Errorf("instance ID %.64q does not start with i-", r.InstanceID))
	}
	if r.Spot != nil {
		errs = append(errs, checkWord("spot action", r.Spot.Action), checkTime("spot time", r.Spot.Time))
	}
	if r.Rebalance != nil {
		errs = append(errs, checkTime("rebalance time", r.Rebalance.Time))
	}
	for _, m := range r.Maintenance {
		errs = append(errs, m.Validate())
	}
	if r.TargetLifecycleState != "" {
		errs = append(errs, checkWord("target lifecycle state", r.TargetLifecycleState))
	}
	return errors.Join(errs...)
}

// Validate checks one event by the rules of Report.Validate.
func (m Maintenance) Validate() error {
	return errors.Join(
		checkWord("maintenance ID", m.ID),
		checkWord("maintenance code", m.Code),
		checkWord("maintenance state", m.State),
		checkTime("maintenance date", m.NotBefore),
	)
}

func checkWord(what, s string) error {
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_:.", r)
	}
	switch {
	case s == "":
		return fmt.Errorf("%s is missing", what)
	case len(s) > maxWordBytes:
		return fmt.Errorf("%s has %d bytes, more than the limit of %d", what, len(s), maxWordBytes)
	case strings.ContainsFunc(s, foreign):
		return fmt.Errorf("%s %q may hold only letters, digits and - _ : and dots", what, s)
	}
	return nil
}

func checkTime(what string, t time.Time) error {
	if t.IsZero() {
		return fmt.Errorf("%s is missing", what)
	}
	return nil
}
