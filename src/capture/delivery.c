#include "postgres.h"

#include "access/htup_details.h"
#include "executor/tuptable.h"
#include "miscadmin.h"

#include "capture/delivery.h"
#include "capture/queue.h"
#include "compat.h"

/* A queue that is being appended to. */
typedef struct Delivery
{
    Watch *watch;
    Relation queue;
    int64 *size; /* shared by the watches of one domain */
    bool is_broken;
} Delivery;

static Delivery *
open_delivery(int32 own_domain, List **deliveries, List *watches, int64 id)
{
    foreach_ptr (Delivery, delivery, *deliveries)
        if (delivery->watch->id == id)
            return delivery;

    Delivery *delivery = palloc0(sizeof(Delivery));

    foreach_ptr (Watch, watch, watches)
        if (watch->id == id)
            delivery->watch = watch;
    delivery->queue = queue_open(delivery->watch->domain, delivery->watch->domain == own_domain);
    delivery->is_broken = delivery->queue == nullptr;
    foreach_ptr (Delivery, other, *deliveries)
        if (other->watch->domain == delivery->watch->domain && other->size)
            delivery->size = other->size;
    if (delivery->size == nullptr && delivery->queue)
    {
        delivery->size = palloc(sizeof(int64));
        *delivery->size = queue_size(delivery->queue);
    }
    *deliveries = lappend(*deliveries, delivery);
    return delivery;
}

List *
deliver(Collector *collector, List *watches, int32 own_domain)
{
    TupleTableSlot *slot = MakeSingleTupleTableSlot(queue_entry_type(), &TTSOpsMinimalTuple);
    List *deliveries = NIL;
    List *complete = list_copy(watches);

    foreach_ptr (Watch, watch, collector_overflowed(collector))
        open_delivery(own_domain, &deliveries, watches, watch->id)->is_broken = true;
    while (tuplestore_gettupleslot(collector_entries(collector), true, false, slot))
    {
        bool is_null;
        int64 id = DatumGetInt64(slot_getattr(slot, 1, &is_null));
        Delivery *delivery = open_delivery(own_domain, &deliveries, watches, id);

        CHECK_FOR_INTERRUPTS();
        if (delivery->is_broken)
            continue;

        HeapTuple entry = ExecCopySlotHeapTuple(slot);

        delivery->is_broken = *delivery->size + entry->t_len > queue_limit();
        if (!delivery->is_broken)
        {
            queue_append(delivery->queue, entry);
            *delivery->size += entry->t_len;
        }
        heap_freetuple(entry);
    }
    ExecDropSingleTupleTableSlot(slot);

    foreach_ptr (Delivery, delivery, deliveries)
    {
        if (delivery->is_broken)
            complete = list_delete_ptr(complete, delivery->watch);
        if (delivery->is_broken && delivery->queue)
            queue_collapse(delivery->queue, delivery->watch->id);
        if (delivery->queue)
            queue_close(delivery->queue);
    }
    return complete;
}
