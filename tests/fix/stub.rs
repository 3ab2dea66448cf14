//! Small engines with the signatures of the real ones. A value is one number and a depth.
#![allow(dead_code)]

#[derive(Debug)]
pub struct Failure;

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("failure")
    }
}

impl std::error::Error for Failure {}

/// The number goes to standard output and the depth to standard error.
#[derive(Clone, Copy, Default)]
struct Plan {
    value: u64,
    depth: u64,
}

impl Plan {
    fn grow(self, by: u64) -> Self {
        Self { value: self.value.wrapping_mul(31).wrapping_add(by), depth: self.depth + 1 }
    }

    fn truncate(self) -> Self {
        Self { depth: 0, ..self }
    }

    fn print(self, name: &str) {
        println!("{name} {}", self.value);
        eprintln!("{name} {}", self.depth);
    }
}

#[cfg(rdd)]
pub use rdd::*;
mod rdd {
    use std::cell::{Cell, RefCell};
    use std::rc::Rc;

    pub struct SparkContext;

    impl SparkContext {
        pub fn new() -> Self { Self }
        pub fn set_checkpoint_dir(&self, _: &str) {}
        pub fn parallelize(&self, value: u64) -> Rdd { Rdd(Rc::new(Node { value, ..Node::default() })) }
    }

    #[derive(Default)]
    struct Node {
        value: u64,
        parent: RefCell<Option<Rdd>>,
        marked: Cell<bool>,
        visited: Cell<bool>,
    }

    #[derive(Clone)]
    pub struct Rdd(Rc<Node>);

    impl Rdd {
        pub fn map(&self, step: impl Fn(u64) -> u64) -> Rdd {
            let (value, parent) = (step(self.0.value) % 1_000_003, Some(self.clone()).into());
            Rdd(Rc::new(Node { value, parent, ..Node::default() }))
        }
        pub fn persist(&self) -> Rdd { self.clone() }
        pub fn unpersist(&self) {}
        pub fn checkpoint(&self) { self.0.marked.set(true) }
        pub fn local_checkpoint(&self) { self.checkpoint() }

        /// As in Spark, an action looks at each value once and stops at the first mark.
        pub fn count(&self) -> u64 {
            for Rdd(node) in self.ancestors() {
                if node.visited.replace(true) {
                    break;
                } else if node.marked.get() {
                    node.parent.take();
                    break;
                }
            }
            self.0.value
        }

        pub fn name(&self, name: &str) {
            super::Plan { value: self.0.value, depth: self.ancestors().count() as u64 }.print(name)
        }

        fn ancestors(&self) -> impl Iterator<Item = Rdd> {
            std::iter::successors(Some(self.clone()), |rdd| rdd.0.parent.borrow().clone())
        }
    }
}

#[cfg(polars)]
pub mod prelude {
    pub use super::Failure as PolarsError;
    pub type PolarsResult<T> = Result<T, PolarsError>;

    #[derive(Clone, Default)]
    pub struct LazyFrame(super::Plan);
    pub struct DataFrame(super::Plan);

    impl LazyFrame {
        pub fn with_column(self, by: u64) -> Self { Self(self.0.grow(by)) }
        pub fn collect(self) -> PolarsResult<DataFrame> { Ok(DataFrame(self.0.truncate())) }
        pub fn explain(&self, name: &str) { self.0.print(name) }
    }

    pub trait IntoLazy {
        fn lazy(self) -> LazyFrame;
    }

    impl IntoLazy for DataFrame {
        fn lazy(self) -> LazyFrame { LazyFrame(self.0) }
    }
}

#[cfg(datafusion)]
pub mod error {
    pub use super::Failure as DataFusionError;
    pub type Result<T> = std::result::Result<T, DataFusionError>;
}

#[cfg(datafusion)]
pub mod prelude {
    use super::error::Result;

    #[derive(Clone, Default)]
    pub struct DataFrame(super::Plan);

    pub fn col(name: &str) -> u64 { name.len() as u64 }

    impl DataFrame {
        pub fn filter(self, by: u64) -> Result<Self> { Ok(Self(self.0.grow(by))) }
        pub fn join(self, other: Self) -> Result<Self> { self.filter(other.0.value) }
        pub async fn cache(self) -> Result<Self> { Ok(Self(self.0.truncate())) }
        pub async fn show(self, name: &str) -> Result<()> { Ok(self.0.print(name)) }
    }
}

#[cfg(spark_connect)]
#[derive(Clone, Default)]
pub struct DataFrame(Plan);

#[cfg(spark_connect)]
impl DataFrame {
    pub fn filter(&self, by: u64) -> Self { Self(self.0.grow(by)) }
    pub fn checkpoint(&self) -> Result<Self, Failure> { Ok(Self(self.0.truncate())) }
    pub fn local_checkpoint(&self) -> Result<Self, Failure> { self.checkpoint() }
    pub fn count(&self) -> Result<u64, Failure> { Ok(self.0.value) }
    pub fn show(&self, name: &str) { self.0.print(name) }
    pub fn write(&self) -> DataFrameWriter { DataFrameWriter }
}

#[cfg(spark_connect)]
pub struct DataFrameWriter;

/// The extension traits of the crate `spark-connect`.
#[cfg(spark_connect)]
#[allow(async_fn_in_trait)]
pub mod prelude {
    use super::{DataFrame, DataFrameWriter, Failure};

    pub trait DataFrameExt {
        async fn count_async(&self) -> Result<u64, Failure>;
        async fn local_checkpoint_async(&self) -> Result<DataFrame, Failure>;
    }

    impl DataFrameExt for DataFrame {
        async fn count_async(&self) -> Result<u64, Failure> { self.count() }
        async fn local_checkpoint_async(&self) -> Result<DataFrame, Failure> { self.checkpoint() }
    }

    pub trait DataFrameWriterExt: Sized {
        async fn save_async(self) -> Result<(), Failure> { Ok(()) }
    }

    impl DataFrameWriterExt for DataFrameWriter {}
}
