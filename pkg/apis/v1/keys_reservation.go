package v1

// AnnotationReservationDeselected holds the ID of a reservation that a NodeClaim's instance was seen to be in after
// its class had stopped selecting it.
const AnnotationReservationDeselected = "tenon.sh/reservation-deselected"
