package offering

// PlacementGroup is a resolved placement group. The zero value means none.
type PlacementGroup struct {
	ID       string
	Strategy string
	// Partitions is zero unless the strategy is "partition".
	Partitions int32
}
