//! Bevy: an app's schedules, run as its systems in order over one world.

mod app;
mod clock;
mod commands;
mod config;
mod harness;
mod params;
mod query;
mod schedule;
mod world;

pub use harness::{furnish_with, is_system, run_plugin, run_systems};
pub use schedule::Pace;

use super::{Answer, argument, inert, is_among, last_part};
use crate::ir::Type;
use crate::sim::value::{Args, Value};
use crate::sim::{Machine, Outcome};

/// What the prelude offers for the simulation itself.
const LOGIC: &str = "App Plugin PluginGroup Commands Query Single Populated Res ResMut Local ParamSet World Entity \
    With Without Or Has Added Changed Ref Mut Time Fixed Virtual Real Timer TimerMode FixedTime State NextState \
    SystemSet OnEnter OnExit EventReader EventWriter MessageReader MessageWriter ButtonInput Input KeyCode MouseButton \
    PreStartup Startup PostStartup First PreUpdate Update PostUpdate Last FixedFirst FixedPreUpdate FixedUpdate \
    FixedPostUpdate FixedLast RunFixedMainLoop CoreSchedule default in_state not resource_exists \
    any_with_component resource_changed on_event on_message run_once Component Resource Bundle";
/// Types that imply a `Transform` on their entity.
const PLACED: &str = "Camera Camera2d Camera3d Sprite Mesh2d Mesh3d SceneRoot Text2d PointLight SpotLight \
    DirectionalLight";
const SCENERY: &str = "DefaultPlugins MinimalPlugins WindowPlugin ImagePlugin AssetPlugin Window Color Srgba \
    LinearRgba Hsla ClearColor AmbientLight Assets AssetServer Handle Mesh Image StandardMaterial ColorMaterial \
    MeshMaterial2d MeshMaterial3d Gizmos Name Visibility Text TextFont TextColor TextStyle TextSpan TextLayout Node \
    Style Val UiRect PositionType BackgroundColor Button Interaction Projection OrthographicProjection Circle \
    Rectangle Sphere Cuboid Cylinder Capsule2d Capsule3d Plane3d Torus Triangle2d RegularPolygon Annulus \
    AudioPlayer PlaybackSettings Msaa Children ChildOf Parent AppExit shape";
const SCENERY_MODULES: &str = "render pbr sprite ui text color window winit asset audio gizmos core_pipeline \
    post_process log diagnostic camera light mesh primitives";

pub fn exports(name: &str) -> bool {
    is_among(name, LOGIC) || is_scenery(name)
}

/// Colours and the like: constants of types that only serve drawing.
pub fn constant(path: &str) -> Option<Value> {
    let (owner, name) = path.rsplit_once('.')?;
    let is_constant = name.len() > 1 && !name.contains(char::is_lowercase);
    (is_constant && (is_among(last_part(owner), SCENERY) || owner.contains("palettes"))).then(|| inert(path))
}

pub fn build(m: &mut Machine, name: &str) -> Option<Value> {
    match name {
        "Time" => Some(Value::native(clock::Time::Current)),
        "Timer" => Some(clock::Timer::idle()),
        "Commands" => Some(Value::native(commands::Commands)),
        "Entity" => Some(Value::int(m.shared::<world::World>().any_entity())),
        "App" => Some(app::App::fresh(m)),
        _ => is_scenery(name).then(|| inert(name)),
    }
}

pub fn call(m: &mut Machine, path: &str, args: &Args) -> Answer {
    let (module, name) = path.rsplit_once('.').unwrap_or(("", path));
    Ok(Some(match (last_part(module), name) {
        ("App", "new" | "default" | "build" | "empty") => app::App::fresh(m),
        ("Time" | "FixedTime" | "FixedTimestep" | "Timer", _) => {
            return clock::construct(m, last_part(module), name, args);
        }
        (_, "default") if !module.contains(char::is_uppercase) => match args.expected.as_deref() {
            Some(ty) if *ty != Type::Unknown => m.default_of(ty)?,
            _ => inert(path),
        },
        ("SystemSet", _) => config::system_set(name, args),
        (_, "OnEnter" | "OnExit") => Value::tuple(vec![Value::str(name), argument(args, 0)?.clone()]),
        _ if let Some(condition) = config::condition(name, args) => condition,
        _ if path.split('.').any(|part| is_scenery(part) || is_among(part, SCENERY_MODULES)) => {
            scenery(m, path, args)?
        }
        _ => return Ok(None),
    }))
}

/// The methods of systems, and of wrappers such as `Single` and `ResMut`, which are left out of a run.
pub fn method(m: &mut Machine, receiver: &Value, name: &str, args: &Args) -> Option<Value> {
    match name {
        "into_inner" | "reborrow" | "bypass_change_detection" => {
            m.shared::<world::World>().has_started.get().then(|| receiver.clone())
        }
        _ => config::configure(receiver, name, args),
    }
}

fn is_scenery(name: &str) -> bool {
    is_among(name, PLACED) || is_among(name, SCENERY) || name.ends_with("Bundle")
}

/// An inert value. A bundle keeps what it is given, as that may be a `Transform`.
fn scenery(m: &mut Machine, path: &str, args: &Args) -> Outcome {
    let value = inert(path);
    let given = args
        .positional
        .first()
        .filter(|_| path.contains("Bundle."))
        .map(|part| ("transform".into(), part.clone()));
    for (field, part) in args.named.iter().cloned().chain(given) {
        m.set_attr(&value, field, part)?;
    }
    Ok(value)
}

/// The name of a type, without its path and arguments, and those arguments.
fn type_parts(ty: &Type) -> (&str, &[Type]) {
    match ty {
        Type::Named { path, args } => (path.last().map_or("", |name| name.as_str()), args),
        Type::Ref { to, .. } => type_parts(to),
        _ => ("", &[]),
    }
}

/// The name of a value's type, by which the world files it.
fn type_of(value: &Value) -> &str {
    let path = match value {
        Value::Object(object) => return object.class.name.as_str(),
        Value::Class(class) => return class.name.as_str(),
        Value::Native(native) => native.type_name(),
        Value::Unknown(unknown) => &unknown.name,
        _ => value.library_path().unwrap_or_default(),
    };
    let name = path.split(['.', '(']).find(|part| part.starts_with(char::is_uppercase));
    name.unwrap_or(path)
}
