// What figures.py sends to the page, and the edits that the page sends back.
// Places are metres in the floor frame, and times are seconds on the recording's clock.

type XY = [number, number];
type XYZ = [number, number, number];
type Span = [start_s: number, end_s: number];

/** Somebody as a correction names them. */
interface PersonAt {
  time_s: number;
  at: XY;
}

interface Person {
  number: number;
  role: string | null;
  label: string;
  colour: string;
  staff: boolean;
  /** A moment at which nobody else is near. */
  alone: PersonAt;
  paths: XY[][];
  present: Span[];
  filled: Span[];
  /** The seconds spent in some cells of the heat map's grid, which count row by row. */
  heat: { cells: number[]; spent_s: number[] };
}

interface Door {
  name: string;
  posts: [XY, XY];
  inward: XY;
}

interface Crossing {
  door: string;
  person: number;
  time_s: number;
  direction: "in" | "out";
  observed: boolean;
}

/** Whose a part of a track is. An open end is null. */
type Piece = [track: number, start_s: number | null, end_s: number | null, person: number];

interface Recording {
  start_s: number;
  end_s: number;
  watched: Span[];
  /** Whether the frames are too far apart to follow anybody. */
  is_stills: boolean;
  chunk_s: number;
  joints: string[];
  bones: [number, number][];
  extent: [low: XY, high: XY];
  grid: { cell_m: number; columns: number; rows: number };
  cameras: { name: string; centre: XYZ; corners: XYZ[] }[];
  zones: { name: string; corners: XY[] }[];
  doors: Door[];
  proposed_doors: Door[];
  points: { name: string; at: XYZ }[];
  phases: { phase: string; start_s: number; end_s: number; inferred: boolean }[];
  people: Person[];
  pieces: Piece[];
  crossings: Crossing[];
  /** Each count holds for its second and up to the next that is listed. Null is unknown. */
  counts: { time_s: number[]; staff: (number | null)[]; zones: (number | null)[][] };
}

/** The last number is 0 for a joint not located, 1 for one filled in and 2 for one measured. */
type Joint = [x: number, y: number, z: number, state: number];

/** Somebody at the playhead. */
interface Pose {
  person: Person;
  joints: Joint[];
  place: XY;
  trail: XY[];
}

type ShapeTable = "zones" | "doors" | "points";

interface Draw {
  action: "draw";
  table: ShapeTable;
  name: string;
  replaces: string | null;
  places: XY[];
  inside: XY | null;
  height_m: number;
}

type Edit =
  | Draw
  | { action: "role"; person: PersonAt; role: string }
  | { action: "split" | "drop"; person: PersonAt }
  | { action: "merge"; people: PersonAt[] };

/** Takes an edit, and says whether its form is done with. */
type Submit = (edit: Edit) => boolean | Promise<boolean>;
