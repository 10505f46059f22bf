# An airline's cancellation policy. The agent talks; the rules say what is owed.
description: Decides whether a booking can be cancelled, and computes the refund.

inputs:
  booking.booked_at: datetime
  booking.insured: {type: boolean, default: false}
  booking.segments: list
  booking.segments[].departs_at: datetime
  booking.segments[].cabin: {type: string, options: [basic, economy, business]}
  booking.segments[].status: {type: string, options: [scheduled, flown, cancelled]}
  booking.segments[].fare: number
  # Health is among the reasons, so the reason stays out of the traces.
  reason: {type: string, options: [change_of_plans, health, weather], sensitive: true}
  # No default: the run pauses with `needs_input` until the person has answered.
  accepted: {type: boolean, description: The customer's answer to the offer.}

params:
  grace_hours: 24
  notice_days: 7
  insured_reasons: [health, weather]
  early_share: 0.5        # of the fares, for a cancellation with notice
  fee: 30

facts:
  fares: 0
  travel_started: false
  fully_refundable: false

actions:
  notify: {team: string}

nodes:
  START: load_booking
  load_booking: {default: explain_refusal, next: [human_agent, make_offer]}
  make_offer: {default: keep_booking, next: [cancel_and_refund]}
  cancel_and_refund: END
  keep_booking: END
  explain_refusal: END
  human_agent: END

rules:
  # Facts are settled first, in whatever order they need each other.
  - id: add-up-fares
    set:
      fares: = sum(segment.fare for segment in booking.segments)

  - id: travel-started
    when: >-
      any(segment.status == "flown" or (segment.status == "scheduled" and segment.departs_at <= now())
          for segment in booking.segments)
    set: {travel_started: true}

  - id: just-booked
    when: now() - booking.booked_at <= hours(params.grace_hours)
    set: {fully_refundable: true}

  - id: airline-cancelled
    when: any(segment.status == "cancelled" for segment in booking.segments)
    set: {fully_refundable: true}

  - id: all-business
    when: all(segment.cabin == "business" for segment in booking.segments)
    set: {fully_refundable: true}

  # The reason is asked for only if the booking is insured and nothing above has settled it.
  - id: insured
    when: booking.insured and reason in params.insured_reasons
    set: {fully_refundable: true}

  # Then the first rule that holds at the node decides.
  - id: needs-a-person
    priority: 1
    at: load_booking
    when: facts.travel_started or not booking.segments
    route: human_agent
    actions:
      - {name: notify, params: {team: ticketing}}

  - id: full-refund
    at: load_booking
    when: facts.fully_refundable
    route: make_offer
    output:
      refund: = round(facts.fares, 2)

  - id: early-refund
    at: load_booking
    when: >-
      all(segment.cabin != "basic" and segment.departs_at - now() >= days(params.notice_days)
          for segment in booking.segments)
    route: make_offer
    output:
      refund: = round(max(facts.fares * params.early_share - params.fee, 0), 2)

  - id: offer-accepted
    at: make_offer
    when: accepted
    route: cancel_and_refund

# Proved for every possible state before a version goes live.
invariants:
  - {id: no-offer-once-travelling, at: load_booking, when: facts.travel_started, never: make_offer}
  - {id: refunds-follow-an-offer, reaching: cancel_and_refund, passes: make_offer}

tests:
  - name: even a basic fare is refunded within a day of booking
    now: 2025-03-02T09:00:00Z
    state:
      accepted: true
      booking:
        booked_at: 2025-03-01T10:00:00+01:00
        segments: [{departs_at: 2025-03-05T08:00:00Z, cabin: basic, status: scheduled, fare: 89}]
    expect: {path: [load_booking, make_offer, cancel_and_refund]}

  - name: a second later it is not
    node: load_booking
    now: 2025-03-02T09:00:01Z
    state:
      booking:
        booked_at: 2025-03-01T10:00:00+01:00
        segments: [{departs_at: 2025-04-05T08:00:00Z, cabin: basic, status: scheduled, fare: 89}]
    expect: {node: explain_refusal}

  - name: one cancelled flight refunds the whole trip
    node: load_booking
    now: 2025-03-04T12:00:00Z
    state:
      booking:
        booked_at: 2025-01-10T09:00:00Z
        segments:
          - {departs_at: 2025-03-04T08:00:00Z, cabin: basic, status: cancelled, fare: 120.1}
          - {departs_at: 2025-03-09T18:00:00Z, cabin: basic, status: scheduled, fare: 99.8}
    expect: {node: make_offer, output: {refund: 219.9}}

  - name: business class is always refunded
    node: load_booking
    now: 2025-03-04T12:00:00Z
    state:
      booking:
        booked_at: 2025-01-10T09:00:00Z
        segments: [{departs_at: 2025-03-05T08:00:00Z, cabin: business, status: scheduled, fare: 900}]
    expect: {node: make_offer, output: {refund: 900}}

  - name: a week's notice earns half the fares, less the fee
    node: load_booking
    now: 2025-03-04T12:00:00Z
    state:
      booking:
        booked_at: 2025-01-10T09:00:00Z
        segments:
          - {departs_at: 2025-03-11T12:00:00Z, cabin: economy, status: scheduled, fare: 200}
          - {departs_at: 2025-03-20T18:00:00Z, cabin: business, status: scheduled, fare: 600}
    expect: {rule: early-refund, output: {refund: 370}}

  - name: an insured customer is asked why
    node: load_booking
    now: 2025-03-04T12:00:00Z
    state:
      booking:
        booked_at: 2025-01-10T09:00:00Z
        insured: true
        segments: [{departs_at: 2025-03-05T08:00:00Z, cabin: basic, status: scheduled, fare: 89}]
    expect: {outcome: needs_input, missing: [reason]}

  - name: insurance covers illness
    node: load_booking
    now: 2025-03-04T12:00:00Z
    state:
      reason: health
      booking:
        booked_at: 2025-01-10T09:00:00Z
        insured: true
        segments: [{departs_at: 2025-03-05T08:00:00Z, cabin: basic, status: scheduled, fare: 89}]
    expect: {node: make_offer, output: {refund: 89}}

  - name: a trip that has started goes to a person
    node: load_booking
    now: 2025-03-04T12:00:00Z
    state:
      booking:
        segments:
          - {departs_at: 2025-03-01T08:00:00Z, cabin: business, status: flown, fare: 900}
          - {departs_at: 2025-03-20T18:00:00Z, cabin: business, status: scheduled, fare: 900}
    expect: {node: human_agent, actions: [{name: notify, params: {team: ticketing}}]}

  - name: an offer that is turned down keeps the booking
    node: make_offer
    state: {accepted: false}
    expect: {node: keep_booking}
