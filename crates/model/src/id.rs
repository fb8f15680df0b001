//! Typed handles. All but [`TaskId`] are row numbers in the trace's tables.

macro_rules! ids {
    ($($name:ident: $what:literal,)*) => {$(
        #[doc = concat!("The row of ", $what, ".")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub struct $name(pub u32);

        impl $name {
            /// The position in the table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<u32> for $name {
            fn from(row: u32) -> Self {
                Self(row)
            }
        }
    )*};
}

ids! {
    HostId: "a [`Host`](crate::Host)",
    ProcessId: "a [`Process`](crate::Process); not its rank",
    TrackId: "a [`Track`](crate::Track)",
    RegionId: "a [`Region`](crate::Region)",
    SiteId: "a [`Site`](crate::Site)",
    LabelId: "a [`Label`](crate::Label)",
    KeyId: "an [`Argument`](crate::Argument)'s name",
    CommunicatorId: "a [`Communicator`](crate::Communicator)",
    CounterId: "a [`Counter`](crate::Counter)",
    StackId: "a [`Stack`](crate::Stack)",
}

/// Names a task, uniquely over all processes of a trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TaskId(pub u64);
