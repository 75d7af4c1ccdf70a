//! The running time of a frame loop that the program writes itself.

use crate::sim::Machine;
use crate::sim::tape::Num;
use std::cell::Cell;

/// After this many readings within one frame, the program is waiting for time to pass.
const PATIENCE: u32 = 256;

#[derive(Default)]
pub struct FrameClock {
    now: Cell<Num>,
    /// The length of the frame that ended since the last reading.
    ended: Cell<Option<Num>>,
    readings: Cell<u32>,
}

impl FrameClock {
    /// The seconds that a frame takes, at the stated rate or else the run's own.
    pub fn frame(m: &mut Machine, rate: Option<f64>) -> Num {
        let rate = rate.filter(|rate| *rate > 0.0).unwrap_or(m.options.frame_rate);
        m.tape.clock(1.0 / rate)
    }

    pub fn end_frame(m: &mut Machine, rate: Option<f64>) -> Num {
        let seconds = Self::frame(m, rate);
        m.shared::<Self>().ended.set(Some(seconds));
        seconds
    }

    /// Notes that a frame was shown, in a program that may have no clock to pace it.
    pub fn show_frame(m: &mut Machine) {
        m.shared::<Self>().readings.set(PATIENCE);
    }

    /// Seconds since the start.
    pub fn now(m: &mut Machine) -> Num {
        let clock = m.shared::<Self>();
        let readings = clock.readings.replace(clock.readings.get() + 1);
        if let Some(passed) =
            clock.ended.take().or_else(|| (readings >= PATIENCE).then(|| Self::frame(m, None)))
        {
            clock.now.set(m.tape.add(clock.now.get(), passed));
            clock.readings.set(0);
        }
        clock.now.get()
    }
}
